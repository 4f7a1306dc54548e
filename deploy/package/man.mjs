// precigraph(1).

/** @type {(text: string) => string} */
const escaped = (text) =>
  text
    .replace(/\\/g, '\\e')
    .replace(/-/g, '\\-')
    .replace(/`(.+?)`/g, '\\fB$1\\fR')
    .replace(/^[.']/, '\\&$&');

/** @type {(line: string) => string} */
const paragraph = (line) => `.PP\n${escaped(line)}`;

/** @type {(command: import('./help.mjs').Command) => string} */
const usage = ({ name, operands }) => `\\fBprecigraph ${escaped(name)}\\fR ${escaped(operands)} [options]`;

/** @type {(option: import('./help.mjs').Option) => string} */
function describeOption({ long, short, argument, help }) {
  const names = escaped(short ? `-${short}, --${long}` : `--${long}`);
  return `.TP\n\\fB${names}\\fR${argument && ` \\fI${escaped(argument)}\\fR`}\n${escaped(help)}`;
}

/** @type {(command: import('./help.mjs').Command) => string} */
function describeCommand(command) {
  const [summary, ...notes] = command.text;
  return [
    `.SS ${escaped(`${command.name} ${command.operands}`)}`,
    escaped(summary),
    ...command.options.map(describeOption),
    ...notes.map(paragraph),
  ].join('\n');
}

/** @type {(help: import('./help.mjs').Help) => string} */
export const manPage = ({ version, commands, text }) => `.TH PRECIGRAPH 1 "" "${version}" "User Commands"
.nh
.ad l
.SH NAME
precigraph \\- ${escaped(text[0].replace(/^precigraph |\.$/g, ''))}
.SH SYNOPSIS
${commands.map(usage).join('\n.br\n')}
.br
\\fBprecigraph \\-\\-help\\fR | \\fB\\-\\-version\\fR
.SH DESCRIPTION
${text.map(escaped).join('\n.PP\n')}
.SH COMMANDS
${commands.map(describeCommand).join('\n')}
.SH SEE ALSO
The manual and an example pair are in \\fIshare/doc/precigraph\\fR under the install prefix; start with \\fIREADME.md\\fR.
`;
