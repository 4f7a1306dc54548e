// Completions for bash, zsh and fish. An operand or a value without a list of choices completes as a path.

/** @typedef {import('./help.mjs').Help} Help */
/** @typedef {import('./help.mjs').Command} Command */
/** @typedef {import('./help.mjs').Option} Option */

/** @type {(text: string) => string} */
const quoted = (text) => `'${text.replace(/'/g, "'\\''")}'`;

/** @type {(command: Command) => string} */
const summary = (command) => quoted(command.text[0].replace(/\.$/, ''));

/** @type {(command: Command) => string[]} */
const bashCases = ({ name, choices, options }) => [
  ...options
    .filter((option) => option.choices.length)
    .map((option) => `${name},--${option.long},*) words='${option.choices.join(' ')}' ;;`),
  `${name},*,-*) words='${[...options.map((option) => `--${option.long}`), '--help'].join(' ')}' ;;`,
  ...(choices.length ? [`${name},${name},*) words='${choices.join(' ')}' ;;`] : []),
];

/** @type {(help: Help) => string} */
export const bash = ({ commands }) => `_precigraph() {
    local word=\${COMP_WORDS[COMP_CWORD]} before=\${COMP_WORDS[COMP_CWORD - 1]} words=''
    # bash splits --name=value into three words.
    if [[ $word == = ]]; then
        word=''
    elif [[ $before == = ]]; then
        before=\${COMP_WORDS[COMP_CWORD - 2]}
    fi
    if ((COMP_CWORD == 1)); then
        words='${commands.map(({ name }) => name).join(' ')} --help --version'
    else
        case \${COMP_WORDS[1]},$before,$word in
        ${commands.flatMap(bashCases).join('\n        ')}
        esac
    fi
    mapfile -t COMPREPLY < <(compgen -W "$words" -- "$word")
}
complete -o default -F _precigraph precigraph
`;

/** @type {(option: Option) => string[]} */
function zshSpecs({ long, short, argument, choices, help }) {
  const label = `[${help.replace(/[\\[\]]/g, '\\$&')}]`;
  const action = choices.length ? `(${choices.join(' ')})` : '_files';
  const value = argument && `:${argument.replace(/:/g, '\\:')}:${action}`;
  return [`*--${long}${argument && '='}`, ...(short ? [`*-${short}`] : [])].map(
    (name) => name + label + value,
  );
}

/** @type {(command: Command) => string} */
function zshCase({ name, choices, options }) {
  const first = choices.length ? [`1:action:(${choices.join(' ')})`] : [];
  const specs = [...options.flatMap(zshSpecs), '--help[list the options]', ...first, '*:path:_files'];
  return `${name}) _arguments -S \\\n    ${specs.map(quoted).join(' \\\n    ')} ;;`;
}

/** @type {(help: Help) => string} */
export const zsh = ({ commands }) => `#compdef precigraph
local -a subcommands=(
    ${commands.map((command) => `${command.name}:${summary(command)}`).join('\n    ')}
    '--help:List the commands' '--version:Print the version'
)
if ((CURRENT == 2)); then
    _describe command subcommands
    return
fi
shift words
((CURRENT--))
case $words[1] in
${commands.map(zshCase).join('\n')}
*) _files ;;
esac
`;

/** @type {(option: Option) => string} */
function fishOption({ long, short, argument, choices, help }) {
  const alias = short && `${short.length === 1 ? '-s' : '-o'} ${short}`;
  const value = choices.length ? `-x -a '${choices.join(' ')}'` : argument && '-r';
  return [`-l ${long}`, alias, value, `-d ${quoted(help)}`].filter(Boolean).join(' ');
}

/** @type {(command: Command) => string[]} */
function fishLines(command) {
  const inside = `-n '__precigraph_runs ${command.name}'`;
  return [
    `-n __fish_use_subcommand -f -a ${command.name} -d ${summary(command)}`,
    ...command.options.map((option) => `${inside} ${fishOption(option)}`),
    ...(command.choices.length ? [`${inside} -a '${command.choices.join(' ')}'`] : []),
  ];
}

/** @type {(help: Help) => string} */
export const fish = ({ commands }) => `function __precigraph_runs
    set -l words (commandline -opc)
    test "$words[2]" = $argv[1]
end
complete -c precigraph -l help -d 'List the commands or options'
complete -c precigraph -n __fish_use_subcommand -l version -d 'Print the version'
complete -c precigraph ${commands.flatMap(fishLines).join('\ncomplete -c precigraph ')}
`;
