# Writes to $out, for each file of the root file system, three fields that end in NUL: its path,
# its kind and mode, and its size, time and link. Bytecode only follows from other files.
find / -xdev \( -path /proc -o -path /dev -o -name __pycache__ -o -path "$out" \) -prune \
  -o ! -type d -printf '%p\0%y%m\0%s %T@ %l\0' >"$out"
[[ -s $out ]]
