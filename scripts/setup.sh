#!/usr/bin/env bash
# Installs what `pip install .` needs, on Debian and Ubuntu. The other scripts do their own set-up.
set -euo pipefail
root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
# shellcheck source=scripts/lib/packages.sh
source "$root/scripts/lib/packages.sh"
# shellcheck source=scripts/lib/kokkos.sh
source "$root/scripts/lib/kokkos.sh"

manages_packages || fail "this script is for Debian and Ubuntu without Kokkos_ROOT; docs/building.md lists what Quinkit needs"
install_packages python3-dev python3-venv
provide_system_kokkos
