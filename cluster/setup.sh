#!/bin/bash
# Installs this checkout's cdmf on a node, under ~/.cdmf. `ray up` runs it:
#     setup.sh head [PACKAGE...]    chooses the versions, and records them
#     setup.sh worker               installs exactly those
# Ray needs the same Python and Ray on every node, and identical results need the same libraries.
set -euo pipefail
role=$1
shift
cd ~/.cdmf

version() { "$1" -c 'import platform; print(platform.python_version())' 2>/dev/null; }

if [ "$role" = worker ]; then
    wanted=$(cat versions/python)
    constraints=versions/packages
else
    wanted=3.12
    constraints=source/cluster/constraints.txt
    for python in python3 env/bin/python; do
        if [[ $(version $python) =~ ^3\.1[123]\. ]]; then wanted=$(version $python); fi
    done
fi

if [ "$(version env/bin/python)" != "$wanted" ] || [ ! -x env/bin/pip ]; then
    if [ "$(version python3)" != "$wanted" ] || ! python3 -m venv --clear env; then
        python3 -m pip install --quiet --upgrade --target uv uv  # it can fetch any Python
        rm -rf env
        uv/bin/uv venv --seed --python "$wanted" env
    fi
fi
env/bin/pip install --quiet --disable-pip-version-check --prefer-binary \
    --constraint "$constraints" ./source "$@"

if [ "$role" = head ]; then
    mkdir -p versions
    version env/bin/python > versions/python
    env/bin/pip list --disable-pip-version-check --format freeze --exclude cdmf > versions/packages
fi

# Only these two commands join the PATH, so the node's own Python stays as it was.
mkdir -p bin
ln -sf ~/.cdmf/env/bin/{cdmf,ray} bin/
line='export PATH="$HOME/.cdmf/bin:$PATH"'
grep -qsxF "$line" ~/.bashrc || printf '\n%s\n' "$line" >> ~/.bashrc

# Compile the kernels once, here, rather than in every actor of the first run.
find env -name '*.nb[ic]' -delete
bin/cdmf run --ray off --out warm-up --overwrite > /dev/null
rm -r warm-up
