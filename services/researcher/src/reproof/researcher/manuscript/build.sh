# Builds "$MAIN" as paper.pdf, again and again until its references are settled.
export SOURCE_DATE_EPOCH=946684800 FORCE_SOURCE_DATE=1 TZ=UTC
export shell_escape=f openout_any=p max_print_line=10000

typeset_paper() {
  pdflatex -no-shell-escape -no-parse-first-line -interaction=nonstopmode -halt-on-error \
    -file-line-error -recorder -jobname=paper "./$MAIN" >/dev/null
}
state() { cat paper.aux paper.bbl paper.toc paper.out 2>/dev/null | cksum; }

rm -f paper.pdf
typeset_paper || exit
if grep -qr --include='*.aux' '^\\bibdata' . && grep -qr --include='*.aux' '^\\citation' .; then
  if [ -z "$(find . -name '*.bib')" ] && [ -f "${MAIN%.*}.bbl" ]; then
    [ "${MAIN%.*}" = paper ] || cp -- "${MAIN%.*}.bbl" paper.bbl
  else
    bibtex paper >/dev/null || exit
  fi
fi
for _ in 1 2 3 4; do
  before=$(state)
  typeset_paper || exit
  [ "$(state)" != "$before" ] || break
done
