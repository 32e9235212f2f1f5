#!/bin/sh
# The first process of a guest, whose root is the machine's, read-only. The
# variables in capitals come from the kernel's command line.
set -e
export PATH=/usr/sbin:/usr/bin:/sbin:/bin
mount -t proc proc /proc
mount -t sysfs sysfs /sys
for dir in /run /mnt /var/lib/nfs; do
	mount -t tmpfs -o mode=755 tmpfs $dir
done

# The guest's own directory on the machine, and its disk.
mkdir /mnt/host /mnt/disk /mnt/nfs
mount -t hostfs -o "$GUEST_DIR" none /mnt/host
mount /dev/ubda /mnt/disk
mount --bind /mnt/host/hosts /etc/hosts

mkdir /run/lib
ln -s /usr/lib/uml/modules /run/lib/modules
modprobe -d /run -a nfsv3 nfsv4 nfsd

# An NFSv4 server tells its clients apart by host name.
hostname "$GUEST_NAME"
ip link set lo up
ip link set eth0 up
ip address add "$GUEST_IP/32" dev eth0
ip route add default via "$GUEST_GATEWAY" dev eth0 onlink

# Not exec: this shell stays to reap orphans.
ZKFC_NFS_AGENT=$GUEST_IP "$GUEST_AGENT"
