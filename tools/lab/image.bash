# Makes container images from local files, with no registry and no engine.
# The caller sets $rootfs, the Debian root to take programs from, and $work.

# from_scratch starts an image, whose files are in $layer.
from_scratch() {
	local dir
	layer=$work/layer
	rm -rf "$layer"
	mkdir -p "$layer"/{etc,run,tmp,var,usr/{bin,sbin,lib,lib64,local/bin}}
	for dir in bin sbin lib lib64; do ln -s "usr/$dir" "$layer/$dir"; done
	ln -s ../run "$layer/var/run"
}

# add_debian PATH... copies programs of the Debian root, with the libraries that they load.
add_debian() {
	local file
	for file in "$@" $(chroot "$rootfs" ldd "$@" 2>/dev/null | grep -Po '/\S+(?= \(0x)' | sort -u); do
		mkdir -p "$layer${file%/*}"
		chroot "$rootfs" cat "$file" >"$layer$file"
		chmod 755 "$layer$file"
	done
}

# add_libc copies the C library, with the parts that code built for older systems asks for.
add_libc() {
	add_debian /lib64/ld-linux-x86-64.so.2 /lib/x86_64-linux-gnu/lib{c.so.6,dl.so.2,pthread.so.0,resolv.so.2,rt.so.1}
}

# add_program FILE copies a Go program.
add_program() {
	add_libc
	cp -L "$1" "$layer/usr/local/bin/"
}

add_busybox() {
	local applet
	add_debian /bin/busybox
	for applet in $("$rootfs/bin/busybox" --list); do
		[ -e "$layer/bin/$applet" ] || ln -s busybox "$layer/bin/$applet"
	done
}

add_iptables() {
	local name
	add_debian /usr/sbin/xtables-nft-multi $(chroot "$rootfs" find /usr/lib/x86_64-linux-gnu/xtables -name '*.so')
	for name in ip{,6}tables{,-nft,-save,-restore}; do ln -s xtables-nft-multi "$layer/usr/sbin/$name"; done
}

# save ARCHIVE TAG COMMAND [FIELDS] writes the image as `docker save` would.
# FIELDS are more members of the image's configuration, in JSON.
save() {
	tar -C "$layer" -cf "$work/layer.tar" .
	cat >"$work/config.json" <<-JSON
		{
		  "architecture": "amd64",
		  "os": "linux",
		  "config": {"Env": ["PATH=/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin"], "Cmd": ["$3"]${4:+, $4}},
		  "rootfs": {"type": "layers", "diff_ids": ["sha256:$(sha256sum <"$work/layer.tar" | cut -d' ' -f1)"]}
		}
	JSON
	printf '[{"Config": "config.json", "RepoTags": ["%s"], "Layers": ["layer.tar"]}]\n' "$2" >"$work/manifest.json"
	mkdir -p "${1%/*}"
	tar -C "$work" -cf "$1" manifest.json config.json layer.tar
}
