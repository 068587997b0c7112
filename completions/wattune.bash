# The words come from the program's own help.
_wattune() {
  local word=${COMP_WORDS[COMP_CWORD]} offered
  if ((COMP_CWORD == 1)); then
    offered=$("$1" --help | sed -n 's/^  \([a-z]*\)  .*/\1/p')
  elif [[ $word == -* && " ${COMP_WORDS[*]:0:COMP_CWORD} " != *" -- "* ]]; then
    offered=$("$1" "${COMP_WORDS[1]}" --help 2>/dev/null | sed -n 's/^  \(-.,\)\{0,1\}\(--[a-z-]*\).*/\2/p')
  fi
  mapfile -t COMPREPLY < <(compgen -W "$offered" -- "$word")
}
complete -o default -F _wattune wattune
