# The first process of a host, in its new namespaces. It assembles the host's
# file system and becomes systemd. Its variables come from host.go.
set -euo pipefail
umask 022

connect() {
	ip link set lo up
	ip address add "$address/24" dev eth0
	ip address add "$private_address/24" dev eth1
	ip link set eth0 up
	ip link set eth1 up
	ip route add default via "$gateway"
	echo "$name" >/proc/sys/kernel/hostname
}

mount_root() {
	cd "$disk/system"
	mkdir -p -m 755 upper work root
	mount -t overlay -o "lowerdir=$rootfs,upperdir=upper,workdir=work" root root
	cd root
	# Containers' overlays cannot be stacked on that one.
	mount --bind "$disk/var" var
	[ -e var/lib ] || cp -a "$rootfs/var/." var
	mount -t tmpfs -o mode=755 run run
	mkdir -p ".$files"
	mount --bind -o ro "$local_files" ".$files"
}

mount_devices() {
	mount -t tmpfs -o mode=755 dev dev
	mkdir dev/{net,pts,shm}
	cp -a /dev/{null,zero,full,random,urandom,tty} dev
	mknod -m 666 dev/net/tun c 10 200
	mount -t devpts -o newinstance,ptmxmode=666,gid=5 devpts dev/pts
	mount -t tmpfs shm dev/shm
	ln -s pts/ptmx /proc/self/fd dev
	ln -s fd/0 dev/stdin
	ln -s fd/1 dev/stdout
	ln -s fd/2 dev/stderr
	ln -s null dev/kmsg
	touch dev/console
	mount --bind "$console" dev/console
}

# pretend FILE TEXT shows the host a private copy of a file of the kernel's.
pretend() {
	local copy
	copy=$(mktemp run/pretend.XXXXXX)
	echo "$2" >"$copy"
	chmod 644 "$copy"
	mount --bind "$copy" "$1"
}

# The kernel is the machine's. A host may change only its own network's settings.
mount_kernel() {
	mount -t proc proc proc
	mount --bind proc/sys proc/sys
	mount --bind proc/sys/net proc/sys/net
	mount -o remount,bind,ro proc/sys
	mount -t sysfs -o ro sysfs sys
	# A kubelet stops unless it finds these values, or can set them.
	pretend proc/sys/vm/overcommit_memory 1
	pretend proc/sys/vm/panic_on_oom 0
	pretend proc/sys/kernel/panic 10
	pretend proc/sys/kernel/panic_on_oops 1
	pretend proc/sys/kernel/keys/root_maxkeys 1000000
	pretend proc/sys/kernel/keys/root_maxbytes 25000000
	# So that `swapoff -a` finds nothing of the machine's.
	[ ! -e proc/swaps ] || pretend proc/swaps 'Filename Type Size Used Priority'
}

# The host gets the machine's hierarchies, each rooted at its own group.
mount_cgroups() {
	local controllers dir
	if [ -e /sys/fs/cgroup/cgroup.controllers ]; then
		mount -t cgroup2 cgroup2 sys/fs/cgroup
		return
	fi
	mount -t tmpfs -o mode=755 cgroups sys/fs/cgroup
	for controllers in $(cut -d: -f2 /proc/self/cgroup | sed 's/^$/unified/'); do
		dir=sys/fs/cgroup/${controllers#name=}
		mkdir "$dir"
		case $controllers in
		unified) mount -t cgroup2 cgroup2 "$dir" ;;
		name=*) mount -t cgroup -o "none,$controllers" cgroup "$dir" ;;
		*) mount -t cgroup -o "$controllers" cgroup "$dir" ;;
		esac
	done
}

enter_root() {
	pivot_root . mnt
	cd /
	hash -r
	umount --lazy /mnt
	mount --make-rshared /
}

# On Debian's cloud images, cloud-init does this at every boot.
rewrite_hosts() {
	printf '127.0.0.1 localhost\n%s %s\n' "$address" "$name" >/etc/hosts
}

personalise() {
	local account home
	echo "$name" >/etc/hostname
	rm -f /etc/resolv.conf
	echo "nameserver $gateway" >/etc/resolv.conf # nothing listens, so look-ups fail at once
	tr -d - </proc/sys/kernel/random/uuid >/etc/machine-id

	useradd --create-home --shell /bin/bash "$user"
	echo "$user ALL=(ALL) NOPASSWD: ALL" >/etc/sudoers.d/lab
	printf %s "$host_key" | install -m 600 /dev/stdin /etc/ssh/ssh_host_ed25519_key
	echo 'HostKey /etc/ssh/ssh_host_ed25519_key' >/etc/ssh/sshd_config.d/lab.conf
	for account in root:/root "$user:/home/$user"; do
		home=${account#*:} account=${account%:*}
		install -d -m 700 -o "$account" "$home/.ssh"
		printf %s "$login_key" | install -m 600 -o "$account" /dev/stdin "$home/.ssh/authorized_keys"
	done
}

# These units would touch the machine's kernel or clock, or look for the internet.
mask_units() {
	local unit
	for unit in \
		systemd-{binfmt,modules-load,timesyncd,pstore,random-seed,remount-fs}.service \
		{console-getty,getty-static,e2scrub_reap}.service {getty,timers}.target \
		{sys-kernel-{debug,tracing,config},sys-fs-fuse-connections,dev-hugepages}.mount \
		systemd-journald-audit.socket proc-sys-fs-binfmt_misc.automount; do
		ln -sf /dev/null "/etc/systemd/system/$unit"
	done
	printf '[Journal]\nReadKMsg=no\nAudit=\nStorage=volatile\n' >/etc/systemd/journald.conf
	mkdir /etc/systemd/system/systemd-sysctl.service.d
	printf '[Service]\nExecStart=\nExecStart=/lib/systemd/systemd-sysctl --prefix=/net\n' \
		>/etc/systemd/system/systemd-sysctl.service.d/network-only.conf
}

# Pods ask for a lower OOM score, which not every root may give, and which would
# put them before the machine's own processes. Dropping the request here, and
# not in containerd's settings, lets tests configure containerd as users do.
wrap_runc() {
	install /dev/stdin /usr/local/sbin/runc <<-'SCRIPT'
		#!/bin/sh
		for argument; do
		  [ "$previous" != --bundle ] || sed -i 's/"oomScoreAdj":-[0-9]*/"oomScoreAdj":0/' "$argument/config.json"
		  previous=$argument
		done
		exec /usr/sbin/runc "$@"
	SCRIPT
}

connect
mount_root
mount_devices
mount_kernel
mount_cgroups
enter_root
rewrite_hosts
if [ ! -e "/home/$user" ]; then # the first boot
	personalise
	mask_units
	wrap_runc
fi
exec env -i container=lab setpriv --bounding-set -sys_module,-sys_time /lib/systemd/systemd
