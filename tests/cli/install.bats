#!/usr/bin/env bats
# trc as people get it: the Debian package, a build from a clone, and the shells' completions.

load common
load record

setup_file() {
	need cpack dpkg-shlibdeps file
	export UNPACKED=$BATS_FILE_TMPDIR/root
	cpack --config "$TRC_BUILD/CPackConfig.cmake" -B "$BATS_FILE_TMPDIR"
	DEB=$(echo "$BATS_FILE_TMPDIR"/trc_*.deb)
	export DEB
	dpkg -x "$DEB" "$UNPACKED"
}

# assert_works PREFIX: records and reports with the trc there, while the checkout is hidden.
assert_works() {
	cp "$WORKLOADS/faults" .
	# shellcheck disable=SC2016 # the inner shell expands these
	PATH=$1/bin:/usr/bin:/bin unshare --mount bash -ec '
		mount -t tmpfs none "$TRC_BUILD"
		mount -t tmpfs none "$ROOT"
		trc record -q -g -e page-faults -c 1 --filter "$FIRST_PAGES" -- ./faults 4
		trc export -f folded >stacks
		trc export -o page.html
		trc export -o for-perfview.trace.zip
		man trc-record >manual'
	assert_equal "$(sed -E 's/^faults;_start;.*;main;touch_pages;(\w+)\S*/\1/' stacks | sort | xargs)" \
		"load_page 300 store_page 100"
	grep -q '<script' page.html
	unzip -p for-perfview.trace.zip | grep -q store_page
	grep -q -e --switch-output manual
}

screen() {
	tmux -S socket "$@"
}

shows() {
	[[ $(screen capture-pane -p) == *"$1"* ]]
}

# completes TYPED EXPECTED: what the line is after a tab.
completes() {
	screen send-keys C-u "$1" Tab '#'
	await shows "> $2#" || fail "$(screen capture-pane -p)"
}

# assert_completions SHELL...
assert_completions() {
	need tmux "$1"
	touch recorded.trc
	PATH=$UNPACKED/usr/bin:$PATH HOME=$PWD ZDOTDIR=$PWD screen -f /dev/null new-session -d -x 150 "$@"
	STARTED+=("$(screen display-message -p '#{pid}')")
	await shows '>'
	completes 'trc rec' 'trc record '
	completes 'trc record --switch-m' 'trc record --switch-max-files '
	completes 'trc record -e cpu-clock,page-f' 'trc record -e cpu-clock,page-faults '
	completes 'trc record --event=clr:conte' 'trc record --event=clr:contention '
	completes 'trc record -o out -g -- sha256s' 'trc record -o out -g -- sha256sum '
	completes 'trc record -F 99 sha256s' 'trc record -F 99 sha256sum '
	completes 'trc report -i record' 'trc report -i recorded.trc '
	completes 'trc report --sort comm,srcl' 'trc report --sort comm,srcline '
	completes 'trc export -f spe' 'trc export -f speedscope '
	completes 'trc diff record' 'trc diff recorded.trc '
}

@test "the package's trc records and reports with the checkout gone" {
	need_root
	assert_works "$UNPACKED/usr"
}

@test "the package depends on each library that trc names, and apt can install it" {
	local library package depends
	depends=" $(dpkg-deb -f "$DEB" Depends | tr , ' ') "
	grep -aoE 'lib[a-z0-9-]+\.so\.[0-9]+' "$UNPACKED/usr/bin/trc" | sort -u >libraries
	grep -q libzip libraries
	dpkg -S "*/$(cc -dumpmachine)/lib*.so.*" >owners
	while read -r library; do
		package=$(grep -m 1 "/$library\$" owners | cut -d : -f 1)
		assert_contains "$depends" " ${package:-$library} "
	done <libraries
	apt-get --simulate install "$DEB"
}

@test "the package has a man page for each command" {
	local command
	for command in $(trc --help | awk '/^  [a-z]/ { print $1 }'); do
		zgrep -qi "^.TH \"trc-$command\"" "$UNPACKED/usr/share/man/man1/trc-$command.1.gz"
	done
	[[ $command ]]
}

@test "bash completes commands, options and their values" {
	[[ -e /usr/share/bash-completion/bash_completion ]] || skip "needs bash-completion"
	echo "PS1='> ' XDG_DATA_DIRS=$UNPACKED/usr/share; . /usr/share/bash-completion/bash_completion" >rc
	assert_completions bash --rcfile rc
}

@test "zsh completes commands, options and their values" {
	echo "PS1='> '; fpath+=($UNPACKED/usr/share/zsh/vendor-completions)
		autoload compinit; compinit -uD" >.zshrc
	assert_completions zsh -d
}

@test "cmake --install leaves a trc that works with the checkout gone" {
	need_root
	cmake --install "$TRC_BUILD" --prefix "$PWD/prefix"
	assert_works "$PWD/prefix"
	[[ -s prefix/share/bash-completion/completions/trc && -s prefix/share/zsh/site-functions/_trc ]]
}

@test "a clone builds under clang without warnings, installs, and works once it is gone" {
	[[ -n ${TRC_SLOW_TESTS:-} ]] || skip "builds trc again; set TRC_SLOW_TESTS=1"
	need_root
	git clone -q "file://$ROOT" clone
	CC=clang cmake -S clone -B clone/build -G Ninja -DBUILD_TESTING=OFF -DTRC_WERROR=ON
	cmake --build clone/build
	cmake --install clone/build --prefix "$PWD/prefix"
	rm -rf clone
	assert_works "$PWD/prefix"
}
