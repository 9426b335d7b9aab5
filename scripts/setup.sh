# Sourced by the other scripts. Makes .venv, and installs again only when the pins have changed.
set -euo pipefail
root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
export PATH="$root/.venv/bin:$PATH"

find_python() {
  for python in python3 python3.14 python3.13 python3.12 python3.11; do
    if "$python" -c 'import sys; sys.exit(sys.version_info < (3, 11))' 2>/dev/null; then
      echo "$python"
      return
    fi
  done
  echo "Afterword needs Python 3.11 or later on PATH." >&2
  return 1
}

# install_python [GROUP]: the package itself, plus a dependency group of pyproject.toml.
install_python() {
  local stamp="$root/.venv/installed-${1:-core}" pins python
  pins=$(cat "$root/pyproject.toml" "$root/scripts/constraints.txt" | cksum)
  [ "$(cat "$stamp" 2>/dev/null)" = "$pins" ] && return
  echo "Installing Python packages into .venv ..." >&2
  if [ ! -x "$root/.venv/bin/uv" ]; then
    python=$(find_python)
    "$python" -m venv "$root/.venv"
    "$root/.venv/bin/python" -m pip install --quiet --disable-pip-version-check uv >&2
  fi
  (cd "$root" && uv pip install --quiet --python .venv --compile-bytecode \
    --constraints scripts/constraints.txt --editable . ${1:+--group "$1"}) >&2
  echo "$pins" >"$stamp"
}

# install_node FOLDER: the packages of that folder's lock file.
install_node() {
  local stamp="$1/node_modules/.installed" pins
  command -v npm >/dev/null || { echo "This needs Node.js 20 or later, with npm, on PATH." >&2; return 1; }
  pins=$(cksum <"$1/package-lock.json")
  [ "$(cat "$stamp" 2>/dev/null)" = "$pins" ] && return
  (cd "$1" && npm ci --no-audit --no-fund --loglevel=error) >&2
  echo "$pins" >"$stamp"
}
