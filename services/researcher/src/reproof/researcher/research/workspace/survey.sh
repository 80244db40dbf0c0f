# Lists the workspace into a file, and prints what the sandbox has used so far.
# Set first: root, listing, most (entries), peaks (a file), and the array scratch.
PATH=/usr/bin:/bin:$PATH
[[ -d $root && ! -L $root ]] || exit 1
skipped=(-false)
for name in "${scratch[@]}"; do skipped+=(-o -name "$name"); done
rm -rf -- "$listing"
# No command can set a file's change time, so an unchanged entry means unchanged content.
find "$root" -mindepth 1 \( "${skipped[@]}" \) -prune -o ! -type d -printf '%y %s %i:%C@ %P\0' |
  head -z -n "$most" >"$listing" || exit

echo "disk $(du -scxB1 -- "$root" /tmp 2>/dev/null | tail -n 1)"
for file in {/dev/.cgroup,/sys/fs/cgroup}/{memory.peak,memory/memory.max_usage_in_bytes}; do
  [[ -r $file && ! -s $peaks ]] && echo "memory $(<"$file")"
done
[[ -s $peaks ]] && echo "memory $(sort -n "$peaks" | tail -n 1)"
exit 0
