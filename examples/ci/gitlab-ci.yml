# For .gitlab-ci.yml. Set PRECIGRAPH_URL, and PRECIGRAPH_TOKEN as a masked variable. See docs/ci.md.
precision:
  stage: test
  tags: [accelerator]
  rules:
    - if: $CI_PIPELINE_SOURCE == "merge_request_event"
    - if: $CI_COMMIT_BRANCH == $CI_DEFAULT_BRANCH
  script:
    - python train.py --steps 1 --dump-path dump
    - >-
      precigraph submit "$PRECIGRAPH_URL" dump --baseline golden --wait
      --label "project=$CI_PROJECT_PATH" --label "branch=$CI_COMMIT_REF_NAME" --label "commit=$CI_COMMIT_SHA"
      -o precision --format junit,markdown,html
  artifacts:
    when: always
    expose_as: precision
    paths: [precision/]
    reports:
      junit: precision/junit.xml
