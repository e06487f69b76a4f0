# Sourced by the other scripts. `environment FOLDER REQUIREMENT` makes a virtual environment at first use, and again
# when pyproject.toml changes.
environment() {
    wanted=$(git hash-object "$checkout/pyproject.toml")
    [ "$(cat "$1/installed" 2>/dev/null)" = "$wanted $checkout" ] && return
    for python in python3 python3.14 python3.13 python3.12 python3.11 python ""; do
        [ -n "$python" ] || { echo "toprope needs Python 3.11 or later on PATH." >&2; exit 2; }
        "$python" -c 'import sys; sys.exit(sys.version_info < (3, 11))' 2>/dev/null && break
    done
    mkdir -p "$1"
    {
        # Two sessions may start at once. macOS has no flock command; the lock lasts while the shell keeps the file open.
        "$python" -c 'import fcntl; fcntl.flock(9, fcntl.LOCK_EX)'
        [ "$(cat "$1/installed" 2>/dev/null)" = "$wanted $checkout" ] && return
        echo "Setting up $1 (once)" >&2
        rm -f "$1/installed"
        "$python" -m venv "$1" >&2
        "$1/bin/python" -m pip install --quiet --disable-pip-version-check --editable "$2" >&2
        echo "$wanted $checkout" > "$1/installed"
    } 9>"$1/lock"
}
