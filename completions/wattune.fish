# The words come from the program's own help.
function __wattune_commands
    wattune --help | string replace -rf '^  ([a-z]+)  +(.*)' '$1\t$2'
end
function __wattune_options
    contains -- -- (commandline -opc); and return
    wattune (commandline -opc)[2] --help 2>/dev/null | string replace -rf '^  (?:-.,)?(--[a-z-]+).*' '$1'
end
complete -c wattune -f -n __fish_use_subcommand -a '(__wattune_commands)'
complete -c wattune -n 'not __fish_use_subcommand; and string match -q -- "-*" (commandline -ct)' -a '(__wattune_options)'
