#!/bin/bash
# Makes a Debian package of a build whose prefix is /usr, and prints its path.
#
# Usage: assemble.sh BUILD-DIRECTORY
set -euo pipefail
umask 022

here=$(dirname "$(realpath "$0")")
cd "$1"
version=$(tools/croft --version | cut -d ' ' -f 2)
tree=debian/croft

rm -rf debian
meson install --quiet --strip --no-rebuild --destdir "$PWD/$tree" >&2
gzip -9n $tree/usr/share/man/man[15]/* $tree/usr/share/man/man8/croft-master.8
for link in "$tree"/usr/share/man/man8/*.8; do
    rm "$link"
    ln -s croft-master.8.gz "$link.gz"
done

install -d $tree/DEBIAN
for script in postinst prerm postrm; do
    install "$here/$script.sh" $tree/DEBIAN/$script
done
echo /etc/croft/croft_config >$tree/DEBIAN/conffiles
echo 'activate-noawait ldconfig' >$tree/DEBIAN/triggers

# dpkg's tools take the version from a change log.
cp "$here/control" debian/control
maintainer=$(sed -n 's/^Maintainer: //p' debian/control)
printf 'croft (%s) unstable; urgency=low\n\n  * Built from source.\n\n -- %s  %s\n' \
    "$version" "$maintainer" "$(date -R)" >debian/changelog
dpkg-shlibdeps $tree/usr/bin/* $tree/usr/lib/*/libcroft-classad.so."$version"
dpkg-gencontrol -P$tree
package=$PWD/croft_${version}_$(dpkg --print-architecture).deb
dpkg-deb --root-owner-group -Zzstd --build $tree "$package" >&2
echo "$package"
