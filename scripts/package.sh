#!/usr/bin/env bash
# Makes a .deb and a tarball for x86-64-v3 in build-package/. On Debian and Ubuntu it first installs what is missing.
#
#   scripts/package.sh [--test]      that also runs the tour from each, with the distribution's libraries first on the path
set -euo pipefail
root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
# shellcheck source=scripts/lib/packages.sh
source "$root/scripts/lib/packages.sh"

if manages_packages; then install_packages file; fi
build=$root/build-package
rm -f "$build"/quinkit-*.{deb,tar.gz}
QUINKIT_BUILD=$build "$root/scripts/build.sh" package -DQUINKIT_ARCH=x86-64-v3

[[ ${1:-} == --test ]] || exit 0
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$work"
dpkg-deb --extract "$build"/quinkit-*.deb deb
mkdir tarball
tar --extract --file "$build"/quinkit-*.tar.gz --directory tarball
for prefix in deb/usr tarball/quinkit-*; do
  LD_LIBRARY_PATH=/usr/lib/x86_64-linux-gnu "$prefix/bin/quinkit" run "$prefix/share/quinkit/config/tour.yaml" --fresh
done
