#compdef wattune
# The words come from the program's own help.
if ((CURRENT == 2)); then
  compadd -- ${(f)"$($words[1] --help | sed -n 's/^  \([a-z]*\)  .*/\1/p')"}
elif [[ $PREFIX == -* ]] && ((${words[(ie)--]} >= CURRENT)); then
  compadd -- ${(f)"$($words[1] $words[2] --help 2>/dev/null | sed -n 's/^  \(-.,\)\{0,1\}\(--[a-z-]*\).*/\2/p')"}
else
  _files
fi
