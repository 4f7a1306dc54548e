# Served as /api/v1/openapi.json. server/description.c adds the version, the job options and the formats.
# tests/test_service_api.py holds this against the route table and against real replies.
openapi: 3.1.0
info:
  title: precigraph
  description: >-
    Compares msprobe dumps and names the operation that went wrong first. x-role is the least role of a token that
    may call an operation. Each GET has an ETag and honours If-None-Match; replies are compressed with gzip on request.
security: [{bearer: []}]
components:
  securitySchemes:
    bearer: {type: http, scheme: bearer}
    badge: {type: apiKey, in: query, name: token, description: Only a token with the role badge works here.}
  parameters:
    id: &id {name: id, in: path, required: true, schema: &text {type: string}}
    step: &step {name: step, in: path, required: true, schema: &count {type: integer, minimum: 0}}
    rank: &rank {name: rank, in: path, required: true, schema: *count}
    offset: &offset {name: offset, in: query, schema: *count}
    limit: &limit {name: limit, in: query, description: '200 by default, 1000 at most', schema: *count}
    node: &node {name: node, in: query, description: A node's name; the root by default, schema: *text}
    side: &side {name: side, in: query, schema: {enum: [target, golden]}}
    differences: &differences {name: differences, in: query, schema: &flag {type: boolean}}
    micro_step: &micro {name: micro_step, in: query, schema: *count}
    op_type: &op_type {name: op_type, in: query, schema: *text}
    op_name: &op_name {name: op_name, in: query, schema: *text}
    task_class: &task_class {name: task_class, in: query, schema: *text}
    complete_stack: &stack {name: complete_stack, in: query, schema: *flag}
    q: &q {name: q, in: query, description: Text in any case, schema: *text}
    label: &label {name: label, in: query, description: NAME=VALUE; all must hold, schema: &texts {type: array, items: *text}}
    verdict: &verdict {name: verdict, in: query, description: Verdicts joined by commas, schema: *text}
    since: &since {name: since, in: query, description: Created at or after this date or time, schema: *text}
    until: &until {name: until, in: query, description: Created before this date or time, schema: *text}
  responses:
    Problem:
      description: The request failed. A 503 carries Retry-After.
      content: {application/problem+json: {schema: {$ref: '#/components/schemas/Problem'}}}
  schemas:
    Problem:
      type: object
      required: [title, status, detail]
      properties: {title: *text, status: *count, detail: *text}
    Figure: {oneOf: [{type: number}, {enum: [nan, inf, -inf, null]}]}
    Verdict: {enum: [pass, warning, error]}
    State: {enum: [pass, inherited, warning, error, unmatched, not compared]}
    Role: {enum: [badge, reader, writer, admin]}
    Format: {enum: [result]}
    Options: {type: object, additionalProperties: false, properties: {}}
    Page: {type: object, required: [total, offset, items], properties: {total: *count, offset: *count, items: {type: array}}}
    Source:
      description: A path under the server's root, an upload or a path in one, or a baseline.
      oneOf:
        - *text
        - {type: object, additionalProperties: false, properties: {upload: *text, path: *text, baseline: *text}}
    Order:
      description: A target with or without a golden, or else a finished result, .vis or .vis.db.
      type: object
      additionalProperties: false
      properties:
        target: &source {$ref: '#/components/schemas/Source'}
        golden: *source
        result: *source
        labels: {type: object, maxProperties: 32, additionalProperties: {type: [string, integer]}}
        options: {$ref: '#/components/schemas/Options'}
    Suspect:
      type: object
      required: [node, golden, step, rank, verdict, reason, source]
      properties:
        node: *text
        golden: &maybe_text {type: [string, 'null']}
        step: *count
        rank: *count
        op: *text
        verdict: &a_verdict {$ref: '#/components/schemas/Verdict'}
        finding: *text
        reason: *text
        source: *maybe_text
        code: *maybe_text
        facts: &object {type: object}
        repeats: *count
        consequences: *count
        path: *texts
    GraphSummary:
      type: object
      required: [step, rank, nodes, matched, verdict]
      properties:
        step: *count
        rank: *count
        nodes: *count
        matched: *count
        coverage: &share {type: [number, 'null']}
        error: &figure {$ref: '#/components/schemas/Figure'}
        verdict: *a_verdict
        states: {type: object, additionalProperties: *count}
        suspects: *count
    Summary:
      type: object
      required: [schema, verdict, graphs, suspects]
      properties:
        schema: {const: 1}
        kind: {enum: [compare, build]}
        verdict: *a_verdict
        coverage: *share
        problems: *texts
        notices: *texts
        graphs: {type: array, items: {$ref: '#/components/schemas/GraphSummary'}}
        suspects: {type: array, items: {$ref: '#/components/schemas/Suspect'}}
    Figures:
      type: object
      properties:
        id: *text
        created: &time {type: string, format: date-time}
        labels: {type: object, additionalProperties: *text}
        verdict: {enum: [pass, warning, error, null]}
        passed: {type: [boolean, 'null'], description: Whether the gate passes under the job's fail-on}
        coverage: *share
        worst_error: *figure
        suspects: {type: [integer, 'null']}
        first_suspect: *maybe_text
    Point:
      $ref: '#/components/schemas/Figures'
      required: [id, created, labels, verdict, passed, coverage, worst_error, suspects, first_suspect]
      unevaluatedProperties: false
    Comparison:
      description: In `precigraph view` it has only id, state and summary.
      $ref: '#/components/schemas/Figures'
      required: [id, state, summary]
      unevaluatedProperties: false
      properties:
        state: {enum: [queued, running, done, failed]}
        started: *maybe_text
        finished: *maybe_text
        request: {$ref: '#/components/schemas/Order'}
        progress: {type: [object, 'null'], required: [done, total], properties: {done: *count, total: *count, tensors: {type: number}}}
        error: *maybe_text
        cancelled: *flag
        size: *count
        summary: {description: 'Null until it is done, and in a list', oneOf: [{type: 'null'}, {$ref: '#/components/schemas/Summary'}]}
    Differences:
      type: object
      required: [new, gone, changed, same]
      properties:
        new: &objects {type: array, items: *object}
        gone: *objects
        changed: {type: array, items: {type: object, required: [before, after]}}
        same: *count
    Upload:
      type: object
      required: [id, name, top, files, size, created, used]
      properties:
        id: {type: string, pattern: '^[0-9a-f]{64}$'}
        name: *maybe_text
        top: {type: string, description: The path that a source without one stands for}
        files: *count
        size: *count
        created: *time
        used: *time
    Baseline:
      type: object
      required: [name, upload, path, updated]
      properties: {name: *text, upload: *maybe_text, path: *text, updated: *time}
    Token:
      type: object
      required: [id, name, role, created]
      additionalProperties: false
      properties:
        id: *text
        name: *text
        role: &role {$ref: '#/components/schemas/Role'}
        created: *time
        token: {type: string, description: Only in the reply that made it}
    Node:
      type: [object, 'null']
      required: [name, kind, op, children]
      properties: {name: *text, kind: *text, op: *text, path: *text, dtype: *maybe_text, shape: *maybe_text, children: *count}
    Row:
      type: object
      required: [target, golden, state, worst, finding, error, rule, children]
      properties:
        target: &a_node {$ref: '#/components/schemas/Node'}
        golden: *a_node
        state: &state {$ref: '#/components/schemas/State'}
        worst: *state
        finding: *maybe_text
        error: *figure
        rule: *maybe_text
        children: *count
    PlacedNode: {type: [object, 'null'], required: [step, rank, node], properties: {step: *count, rank: *count, node: *text}}
    Merge:
      description: Where a node of a merged graph ran, and what each rank recorded.
      type: [object, 'null']
      required: [node, ranks, rank_at_fault, slots]
      properties:
        node: *text
        ranks: &counts {type: array, items: *count}
        rank_at_fault: {type: [integer, 'null']}
        slots:
          type: array
          items:
            required: [label, kind, pieces]
            properties: {label: *text, kind: {enum: [replicas, shards, sum, diverged, unknown]}, pieces: *objects}
    SideDetail:
      type: [object, 'null']
      required: [source, code, short_stack, stack, ancestors, members, twin, original, peers, merge]
      properties:
        kernel: *object
        source: *maybe_text
        code: *maybe_text
        short_stack: *texts
        stack: *texts
        ancestors: *texts
        members: *texts
        twin: *maybe_text
        original: *maybe_text
        peers:
          description: The other ends of a communication call
          type: array
          items:
            required: [rank, node, role]
            properties: {rank: *count, node: *text, role: {enum: [send, receive, send_receive]}}
        merge: {$ref: '#/components/schemas/Merge'}
    TrendPoint:
      type: object
      required: [step, rank, error, target, golden]
      properties:
        step: *count
        rank: *count
        error: *figure
        target: &statistics {type: [object, 'null'], properties: {Max: *figure, Min: *figure, Mean: *figure, Norm: *figure}}
        golden: *statistics
    Pictures:
      type: object
      required: [shape, values, errors, heat, worst]
      properties:
        shape: *counts
        values: {required: [low, high, target, golden], properties: {low: *figure, high: *figure, target: *counts, golden: *counts}}
        errors:
          required: [equal, non_finite, first_exponent, counts]
          properties: {equal: *count, non_finite: *count, first_exponent: {type: integer}, counts: *counts}
        heat:
          required: [rows, columns, errors]
          properties:
            rows: &axis {required: [axis, cells, step], properties: {axis: {type: [integer, 'null']}, cells: *count, step: *count}}
            columns: *axis
            errors: {type: array, items: *figure}
        worst:
          type: array
          items:
            required: [index, target, golden, error]
            properties: {index: *counts, target: *figure, golden: *figure, error: *figure}
    Edit:
      type: object
      properties: {target: *maybe_text, golden: *maybe_text, descendants: *flag}
paths:
  /api/v1/comparisons:
    get:
      summary: List comparisons, newest first
      x-role: reader
      parameters: [*label, *verdict, *since, *until, *q, *offset, *limit, {name: state, in: query, description: States joined by commas, schema: *text}]
      responses:
        200: {description: A page, content: {application/json: {schema: {$ref: &page '#/components/schemas/Page', properties: {items: {items: &a_comparison {$ref: '#/components/schemas/Comparison'}}}}}}}
        default: &problem {$ref: '#/components/responses/Problem'}
    post:
      summary: Start a comparison
      description: 422 if a source is missing or outside the root, 503 if the queue is full, 507 if the disk is.
      x-role: writer
      requestBody: {required: true, content: {application/json: {schema: {$ref: '#/components/schemas/Order'}}}}
      responses:
        202: &comparison {description: The comparison, content: {application/json: {schema: *a_comparison}}}
        default: *problem
  /api/v1/comparisons/{id}:
    parameters: [*id]
    get:
      summary: State, progress and summary
      x-role: reader
      parameters: [{name: wait, in: query, description: Seconds to wait for it to end; 60 at most, schema: *count}]
      responses: {200: *comparison, default: *problem}
    delete:
      summary: Stop it if need be, and remove it with its result
      x-role: writer
      responses: &removed {204: {description: Removed}, default: *problem}
  /api/v1/comparisons/{id}/cancel:
    parameters: [*id]
    post: {summary: Cancel it; its state becomes failed, x-role: writer, responses: {200: *comparison, default: *problem}}
  /api/v1/comparisons/{id}/changes:
    parameters: [*id]
    get:
      summary: What changed since another comparison
      x-role: reader
      parameters: [{name: since, in: query, description: An id; by default the one before with the same project and branch, schema: *text}]
      responses:
        200:
          description: Suspects and graphs that are new, gone or changed
          content:
            application/json:
              schema:
                required: [before, after, suspects, graphs]
                properties:
                  before: &point {$ref: '#/components/schemas/Point'}
                  after: *point
                  suspects: {$ref: '#/components/schemas/Differences'}
                  graphs: {$ref: '#/components/schemas/Differences'}
        default: *problem
  /api/v1/comparisons/{id}/exports/{format}:
    parameters: [*id, {name: format, in: path, required: true, schema: {$ref: '#/components/schemas/Format'}}]
    get:
      summary: Download a format, or the result folder
      x-role: reader
      parameters: [*stack, {name: fail_on, in: query, schema: {enum: [error, warning, never]}}]
      responses:
        200: {description: 'The file, or a zip if there are several', content: {'*/*': {}}}
        default: *problem
  /api/v1/comparisons/{id}/search:
    parameters: [*id]
    get:
      summary: Search all graphs
      x-role: reader
      parameters: &search
        [*q, *side, *micro, *op_type, *op_name, *task_class, *offset, *limit, {name: regex, in: query, schema: *flag},
         {name: op, in: query, schema: *text}, {name: state, in: query, schema: *text},
         {name: overflow, in: query, schema: *text}, {name: direction, in: query, schema: *text}]
      responses: &hits
        200: {description: Hits in tree order, content: {application/json: {schema: {$ref: *page, properties: {items: {items: {required: [step, rank, row], properties: {row: &row {$ref: '#/components/schemas/Row'}}}}}}}}}
        default: *problem
  /api/v1/comparisons/{id}/redump:
    parameters: [*id]
    get:
      summary: Dump configurations that cover only the suspects
      x-role: reader
      parameters:
        [*node, {name: top, in: query, schema: *count}, {name: task, in: query, schema: {enum: [tensor, statistics, overflow]}},
         {name: at_step, in: query, schema: *count}, {name: at_rank, in: query, schema: *count}, {name: range, in: query, schema: *flag},
         {name: dump_path, in: query, schema: *text}, {name: dump_step, in: query, schema: *text}]
      responses:
        200: {description: The plan and its files, content: {application/json: {schema: {required: [target, golden, files, notes], properties: {files: *objects, notes: *objects}}}}}
        default: *problem
  /api/v1/comparisons/{id}/graphs/{step}/{rank}:
    parameters: &graph [*id, *step, *rank]
    get:
      summary: The graph JSON, as .vis
      x-role: reader
      parameters: [*stack]
      responses: &any_object {200: {description: An object, content: &json {application/json: {schema: *object}}}, default: *problem}
  /api/v1/comparisons/{id}/graphs/{step}/{rank}/children:
    parameters: *graph
    get:
      summary: A node's children in the aligned tree
      x-role: reader
      parameters: [*node, *side, *differences, *micro, *op_type, *op_name, *task_class, *offset, *limit]
      responses: &rows
        200: {description: Rows, content: {application/json: {schema: {$ref: *page, properties: {items: {items: *row}}}}}}
        default: *problem
  /api/v1/comparisons/{id}/graphs/{step}/{rank}/children/towards:
    parameters: *graph
    get:
      summary: Each row from the root down to a node, with the page of its siblings that holds it
      x-role: reader
      parameters: [*node, *side, *differences, *micro, *op_type, *op_name, *task_class, *limit]
      responses:
        200: {description: Steps, content: {application/json: {schema: *objects}}}
        default: *problem
  /api/v1/comparisons/{id}/graphs/{step}/{rank}/node:
    parameters: *graph
    get:
      summary: One node, with its slots and stacks
      x-role: reader
      parameters:
        [*node, *side, *differences, *micro, *op_type, *op_name, *task_class,
         {name: slot_offset, in: query, schema: *count}, {name: slot_limit, in: query, schema: *count}]
      responses:
        200:
          description: The node
          content:
            application/json:
              schema:
                required: [row, path, reason, facts, slots, target, golden, comes_from]
                properties:
                  {row: *row, path: *objects, reason: *text, facts: *object, slots: {$ref: *page}, upstream: *maybe_text, cause: *maybe_text,
                   comes_from: {$ref: '#/components/schemas/PlacedNode'}, target: &detail {$ref: '#/components/schemas/SideDetail'}, golden: *detail}
        default: *problem
  /api/v1/comparisons/{id}/graphs/{step}/{rank}/flow:
    parameters: *graph
    get:
      summary: One side's children and the inferred edges among them
      x-role: reader
      parameters:
        [*node, *side, *micro, *op_type, *op_name, *task_class, *offset, *limit, {name: around, in: query, schema: *text}]
      responses:
        200: {description: Nodes and edges, content: {application/json: {schema: {$ref: *page, required: [edges], properties: {edges: *objects}}}}}
        default: *problem
  /api/v1/comparisons/{id}/graphs/{step}/{rank}/flow/towards:
    parameters: *graph
    get:
      summary: The flow of each module from the root down to a node, at the page that leads there
      x-role: reader
      parameters: [*node, *side, *micro, *op_type, *op_name, *task_class, *limit]
      responses:
        200: {description: Flows, content: {application/json: {schema: *objects}}}
        default: *problem
  /api/v1/comparisons/{id}/graphs/{step}/{rank}/trace:
    parameters: *graph
    get: {summary: From a node back to where its error began, x-role: reader, parameters: [*node, *offset, *limit], responses: *rows}
  /api/v1/comparisons/{id}/graphs/{step}/{rank}/search:
    parameters: *graph
    get: {summary: Search one graph, x-role: reader, parameters: *search, responses: *hits}
  /api/v1/comparisons/{id}/graphs/{step}/{rank}/ops:
    parameters: *graph
    get:
      summary: The commonest ops
      x-role: reader
      responses:
        200: {description: Counts, content: {application/json: {schema: {type: array, items: {required: [op, count]}}}}}
        default: *problem
  /api/v1/comparisons/{id}/graphs/{step}/{rank}/sifting:
    parameters: *graph
    get:
      summary: How many rows pass a filter on ops
      x-role: reader
      parameters: [*op_type, *op_name, *task_class]
      responses:
        200: {description: The count and the unused terms, content: {application/json: {schema: {required: [passing, unused], properties: {passing: *count, unused: *texts}}}}}
        default: *problem
  /api/v1/comparisons/{id}/graphs/{step}/{rank}/pictures:
    parameters: *graph
    get:
      summary: A heat map, histograms and the worst elements of a pair of tensors
      x-role: reader
      parameters: [*node, &slot {name: slot, in: query, schema: *text}, {name: rows, in: query, schema: *count}, {name: columns, in: query, schema: *count}]
      responses: {200: {description: The pictures, content: {application/json: {schema: {$ref: '#/components/schemas/Pictures'}}}}, default: *problem}
  /api/v1/comparisons/{id}/graphs/{step}/{rank}/trend:
    parameters: *graph
    get:
      summary: One slot's statistics and error over steps or ranks
      x-role: reader
      parameters: [*node, *slot, *offset, *limit, {name: along, in: query, schema: {enum: [steps, ranks]}}]
      responses:
        200:
          description: Points
          content: {application/json: {schema: {$ref: *page, properties: {items: {items: {$ref: '#/components/schemas/TrendPoint'}}}}}}
        default: *problem
  /api/v1/comparisons/{id}/graphs/{step}/{rank}/chart:
    parameters: *graph
    get:
      summary: The worst record of each bucket
      x-role: reader
      parameters: [{name: from, in: query, schema: *count}, {name: to, in: query, schema: *count}, {name: buckets, in: query, schema: *count}]
      responses:
        200: {description: Points, content: {application/json: {schema: {required: [records, from, to, points], properties: {points: *objects}}}}}
        default: *problem
  /api/v1/comparisons/{id}/graphs/{step}/{rank}/edits:
    parameters: *graph
    get:
      summary: The manual matches
      x-role: reader
      responses: &edits
        200:
          description: The edits, and the summary with them applied
          content: {application/json: {schema: {required: [edits, summary], properties: {edits: {type: array, items: &edit {$ref: '#/components/schemas/Edit'}}, summary: {$ref: '#/components/schemas/Summary'}}}}}
        default: *problem
    post: {summary: Match or unmatch nodes, x-role: writer, requestBody: {required: true, content: {application/json: {schema: *edit}}}, responses: *edits}
  /api/v1/comparisons/{id}/graphs/{step}/{rank}/edits/last:
    parameters: *graph
    delete: {summary: Undo the last edit, x-role: writer, responses: *edits}
  /api/v1/comparisons/{id}/graphs/{step}/{rank}/vis.config:
    parameters: *graph
    get: {summary: The manual pairs in msprobe's format, x-role: reader, responses: *any_object}
    post: {summary: Apply such a file, x-role: writer, requestBody: {required: true, content: *json}, responses: *edits}
  /api/v1/history:
    get:
      summary: Verdict, coverage and worst error of the latest finished comparisons, oldest first
      x-role: reader
      parameters: [*label, *verdict, *since, *until, *q, *offset, *limit]
      responses:
        200: {description: Points, content: {application/json: {schema: {$ref: *page, properties: {items: {items: *point}}}}}}
        default: *problem
  /api/v1/labels:
    get:
      summary: Each label's name, with its 200 latest values
      x-role: reader
      responses:
        200: {description: Labels, content: {application/json: {schema: {type: array, items: {required: [name, values], properties: {name: *text, values: *texts}}}}}}
        default: *problem
  /api/v1/badge.svg:
    get:
      summary: The latest verdict, as an image
      x-role: badge
      security: [{bearer: []}, {badge: []}]
      parameters: [*label]
      responses: {200: {description: The badge, content: {image/svg+xml: {}}}, default: *problem}
  /api/v1/uploads:
    get:
      summary: List uploads
      x-role: reader
      parameters: &paging [*offset, *limit]
      responses:
        200: {description: A page, content: {application/json: {schema: {$ref: *page, properties: {items: {items: &an_upload {$ref: '#/components/schemas/Upload'}}}}}}}
        default: *problem
    post:
      summary: Upload a tar, tar.gz, tar.zst or zip
      description: Its id is the SHA-256 of the body. 200 if it was there already; 413 past a cap on its size.
      x-role: writer
      parameters: [{name: name, in: query, schema: *text}]
      requestBody: {required: true, content: {application/octet-stream: {}}}
      responses:
        200: &upload {description: The upload, content: {application/json: {schema: *an_upload}}}
        201: *upload
        default: *problem
  /api/v1/uploads/{hash}:
    parameters: [{name: hash, in: path, required: true, schema: *text}]
    get: {summary: One upload, x-role: reader, responses: {200: *upload, default: *problem}}
    delete: {summary: Remove it; 409 while a comparison or baseline uses it, x-role: writer, responses: *removed}
  /api/v1/baselines:
    get:
      summary: List baselines
      x-role: reader
      parameters: *paging
      responses:
        200: {description: A page, content: {application/json: {schema: {$ref: *page, properties: {items: {items: &a_baseline {$ref: '#/components/schemas/Baseline'}}}}}}}
        default: *problem
  /api/v1/baselines/{name}:
    parameters: [{name: name, in: path, required: true, schema: {type: string, pattern: '^[A-Za-z0-9_][A-Za-z0-9._-]{0,99}$'}}]
    get:
      summary: One baseline
      x-role: reader
      responses: &baseline {200: {description: The baseline, content: {application/json: {schema: *a_baseline}}}, default: *problem}
    put:
      summary: Name a golden run
      x-role: writer
      requestBody: {required: true, content: {application/json: {schema: {type: object, required: [source], properties: {source: *source}}}}}
      responses: *baseline
    delete: {summary: Forget the name, x-role: writer, responses: *removed}
  /api/v1/folders:
    get:
      summary: The folders in a folder under the root
      x-role: writer
      parameters: [{name: path, in: query, schema: *text}, *offset, *limit]
      responses:
        200: {description: Names, content: {application/json: {schema: {$ref: *page, properties: {items: *texts}}}}}
        default: *problem
  /api/v1/tokens:
    get:
      summary: List tokens
      x-role: admin
      parameters: *paging
      responses:
        200: {description: A page, content: {application/json: {schema: {$ref: *page, properties: {items: {items: &a_token {$ref: '#/components/schemas/Token'}}}}}}}
        default: *problem
    post:
      summary: Make a token
      x-role: admin
      requestBody: {required: true, content: {application/json: {schema: {type: object, required: [name, role], properties: {name: *text, role: *role}}}}}
      responses: {201: {description: The token, content: {application/json: {schema: *a_token}}}, default: *problem}
  /api/v1/tokens/{token_id}:
    parameters: [{name: token_id, in: path, required: true, schema: *text}]
    delete: {summary: Revoke a token, x-role: admin, responses: *removed}
  /api/v1/server:
    get:
      summary: What this server is, and the caller's role
      x-role: reader
      responses:
        200:
          description: The facts
          content:
            application/json:
              schema:
                required: [version, mode, role, has_root, largest_upload, formats]
                properties: {version: *text, mode: {enum: [view, serve]}, role: *role, has_root: *flag, largest_upload: *count, formats: *texts}
        default: *problem
  /api/v1/openapi.json:
    get: {summary: This document, x-role: reader, responses: *any_object}
  /metrics:
    get: {summary: Figures for Prometheus, x-role: reader, responses: {200: {description: Text format, content: {text/plain: {}}}, default: *problem}}
  /healthz:
    get: {summary: 200 while it takes work and 503 while it drains, security: [], responses: *any_object}
  /:
    get: {summary: The page, security: [], responses: {200: {description: HTML, content: {text/html: {}}}, default: *problem}}
  /app.js:
    get: {summary: Its script, security: [], responses: {200: {description: Script, content: {text/javascript: {}}}, default: *problem}}
  /app.css:
    get: {summary: Its style, security: [], responses: {200: {description: Style, content: {text/css: {}}}, default: *problem}}
