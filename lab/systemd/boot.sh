#!/bin/sh
# Runs as the first process of new PID, mount and cgroup namespaces. It builds a
# root through which nothing of the machine can be changed, and becomes systemd.
#
# Arguments: the directory that Boot prepared, then pairs of "ro" or "rw" and a
# directory to show under its own path.
set -eu
export PATH=/usr/sbin:/usr/bin:/sbin:/bin
dir=$1
shift

root=$dir/root
mount -t tmpfs -o mode=755 tmpfs "$root"
cd "$root"
mkdir dev etc proc run sys tmp usr var var/tmp .layers .old
chmod 1777 tmp var/tmp

# The machine's programs and settings. What is written there stays in memory.
for tree in etc usr; do
	mkdir .layers/$tree .layers/$tree-work
	mount -t overlay -o "lowerdir=/$tree,upperdir=$root/.layers/$tree,workdir=$root/.layers/$tree-work" overlay $tree
done
for tree in bin lib lib64 sbin; do
	if [ -L /$tree ]; then cp -P /$tree .; fi
done

# None of the machine's units or generators.
for hidden in etc/systemd usr/local/lib/systemd usr/lib/systemd/system usr/lib/systemd/system.conf.d usr/lib/systemd/system*-generators; do
	if [ -d "$hidden" ]; then mount -t tmpfs -o mode=755 tmpfs "$hidden"; fi
done
cp -R --remove-destination "$dir/files/." .

while [ $# -gt 0 ]; do
	mkdir -p ".$2"
	mount --bind -o "$1" "$2" ".$2"
	shift 2
done

# systemd raises some of the kernel's settings unless they are read-only.
mount -t proc proc proc
mount --bind -o ro proc/sys proc/sys
mount -t sysfs -o ro sysfs sys
mount -t cgroup2 cgroup2 sys/fs/cgroup
mount -t tmpfs -o mode=755 tmpfs run

mount -t tmpfs -o mode=755 tmpfs dev
for device in full null random tty urandom zero; do
	cp -a /dev/$device dev/
done
mkdir dev/pts
mount -t devpts -o newinstance,ptmxmode=666 devpts dev/pts
ln -s pts/ptmx dev/ptmx
touch dev/kmsg
mount --bind "$dir/kmsg" dev/kmsg

pivot_root . .old
cd /
umount --lazy /.old

# It gets no power over the kernel's modules, clock, log, audit or security policy.
exec env -i container=zkfc-lab setpriv \
	--bounding-set=-sys_module,-sys_time,-sys_boot,-sys_rawio,-syslog,-net_admin,-audit_control,-audit_write,-audit_read,-mac_admin \
	/usr/lib/systemd/systemd --system --log-target=kmsg --show-status=no --unit=multi-user.target
