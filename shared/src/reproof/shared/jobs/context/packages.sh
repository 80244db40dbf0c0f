# Lists the installed packages, one a line. Those built from a folder or a URL are left out:
# they could not be installed again from an index.
python=$(command -v python || command -v python3) && "$python" -I -c '
from importlib.metadata import distributions
for package in distributions():
    if package.metadata["Name"] and not package.read_text("direct_url.json"):
        print("pypi %s==%s" % (package.metadata["Name"], package.version))
' 2>/dev/null ||
    # Python before 3.8 lacks that module.
    "$python" -m pip list --format=freeze --exclude-editable 2>/dev/null | sed -n '/==/s/^/pypi /p'
# Links are not followed, which leaves out a workspace's own packages.
[ -f package.json ] && [ "$PWD" != / ] && find . -name package.json -path '*/node_modules/*' 2>/dev/null |
    grep -E '/node_modules/(@[^/]+/)?[^/.][^/]*/package\.json$' | node -e '
const fs = require("fs");
for (const path of fs.readFileSync(0, "utf8").split("\n")) {
  try {
    const { name, version } = JSON.parse(fs.readFileSync(path, "utf8").trim());
    if (name && version) console.log(`npm ${name}@${version}`);
  } catch {}
}
' 2>/dev/null
dpkg-query --show --showformat 'deb ${Package}=${Version}\n' 2>/dev/null
exit 0
