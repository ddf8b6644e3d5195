#!/usr/bin/env bats
# An example is an indented block, in the README or a man page, with a line that starts with trc or
# perf. A page's examples run in order in one directory, with every --duration cut short.

load common
load dotnet

# examples KIND FILE...: prints those of a kind, each ended by a form feed. The kind is what an
# example needs besides root. A recording is of the whole system unless it has a command or a process.
examples() {
	awk -v wanted="$1" '
		function kind(text,    lines, i, options) {
			gsub(/\\\n/, "", text)
			for (i = split(text, lines, "\n"); i; i--) {
				if (lines[i] !~ /(trc|perf) (record|runqlat|kprofile)/)
					continue
				options = lines[i]
				if (!sub(/ -- .*/, "", options) && options !~ / -p /)
					return "system"
				if (options ~ / (-[a-zA-Z]*[aCG]|--all-cpus|--cpu|--cgroup)/)
					return "system"
			}
			if (text ~ /^perf / || text ~ /\nperf /)
				return "perf"
			if (match(text, / -- (dotnet|node|\/usr\/bin\/python3) /))
				return substr(text, RSTART + 4, RLENGTH - 5)
			return "plain"
		}
		function flush() {
			if (is_example && kind(block) == wanted)
				printf "%s\f", block
			block = is_example = ""
		}
		!/^    / { flush(); next }
		/^    (trc|perf) / { is_example = 1 }
		{ sub(/--duration [0-9a-z]+/, "--duration 0.3"); block = block substr($0, 5) "\n" }
		END { flush() }' "${@:2}"
}

# The program that examples speak of computes, allocates and writes. The process has USDT probes.
provide_app() {
	printf '%s\n' '#!/bin/sh' 'shares 30' 'xz -1 <app | wc -c' >app
	chmod +x app
	start env LD_PRELOAD=libstdc++.so.6 sh -c 'while :; do sleep 0.02; done'
	export pid=$!
}

# run_examples KIND FILE...: each must succeed, and find samples to show.
run_examples() {
	local example ran=0
	need_root
	provide_app
	examples "$@" >chosen
	while IFS= read -r -d $'\f' example; do
		echo "$example"
		bash -euo pipefail -c "$example" </dev/null >stdout 2>stderr ||
			fail "exit status $?: $(<stderr)"
		refute_contains "$(<stderr)" "no sample"
		ran=$((ran + 1))
	done <chosen
	((ran)) || fail "found no examples"
}

# options_in FILE [HEADING]: the options that head entries under OPTIONS, or under that heading.
options_in() {
	awk -v heading="${2:-OPTIONS}" '
		/^#+ / {
			if (length($1) <= depth) depth = 0
			if (substr($0, length($1) + 2) == heading) depth = length($1)
		}
		depth && /^: / { print previous }
		{ previous = $0 }' "$1" | grep -oE '\*\*-[^*]+\*\*' | tr -d '*'
}

# A page's own options, and those that it takes over as 'under "HEADING" and ... in **PAGE**(1)',
# which ', but not **-X**' may follow.
documented_options() {
	local page=$ROOT/man/trc-$1.1.md reference heading except
	options_in "$ROOT/man/trc.1.md"
	options_in "$page"
	reference=$(tr '\n' ' ' <"$page" | grep -oE 'options under "[^*]+\*\*trc-[a-z]+') || return 0
	except=$(sed -nE 's/.*\(1\), but not \*\*(-.)\*\*.*/\1/p' "$page")
	grep -oE '"[^"]+"' <<<"$reference" | tr -d '"' | while read -r heading; do
		options_in "$ROOT/man/${reference##*\*}.1.md" "$heading"
	done | grep -vxFe "$except"
}

help_options() {
	ARGP_HELP_FMT=opt-doc-col=100,rmargin=1000 trc "$1" --help | cut -c -99 | grep -E '^ +-' |
		grep -oE ' --?[a-zA-Z?][a-z-]*' | tr -d ' '
}

# assert_names PAGE MARK WORDS: the page has each word between two marks.
assert_names() {
	local word text
	[[ $3 ]] || fail "found no words for $1"
	text=$(<"$ROOT/man/$1.md")
	for word in ${3//,/}; do
		[[ $text == *"$2$word$2"* ]] || fail "$1 lacks $word"
	done
}

commands() {
	trc --help | awk '/^  [a-z]/ { print $1 }'
}

@test "each command's page has the options of its --help, and no others" {
	local command
	[[ $(commands) == *record* ]]
	for command in $(commands); do
		diff -u --label "trc $command --help" <(help_options "$command" | sort -u) \
			--label "trc-$command(1)" <(documented_options "$command" | sort -u)
	done
}

@test "the manual has every filter term, sort key, script field and export format" {
	assert_names trc-filter.7 '`' "$(trc filter --terms | grep -oE '^[a-z][a-z_0-9]+')"
	assert_names trc-report.1 '**' "$(trc diff --sort nonesuch 2>&1 | sed -n 's/.*keys are://p')"
	assert_names trc-script.1 '**' "$(trc script -F nonesuch 2>&1 | sed -n 's/.*fields are://p')"
	assert_names trc-export.1 '**' "$(trc export --help | awk '$2 ~ /^\./ { print $1 }')"
}

@test "references lead to pages and files that exist, and every page is listed" {
	local page path
	cd "$ROOT"
	while read -r page; do
		[[ -f man/$page.md ]] || fail "there is no page $page"
	done < <(grep -ohE 'trc(-[a-z]+)?(\*\*)?\([1-9]\)' README.md man/*.md | tr -d '*)' | tr '(' . | sort -u)
	while read -r path; do
		[[ -e $path ]] || fail "there is no file $path"
	done < <(grep -ohP '(?<![\w/])(bpf|cmd|filter|format|lib|man|tests)/[\w./-]*\w' \
		README.md CHANGELOG.md man/trc-hacking.7.md)
	for page in man/trc-*.md; do
		grep -qF "($page)" README.md || fail "the README lacks $page"
		page=$(basename "$page" .md)
		grep -qF "**${page%.*}**(${page#*.})" man/trc.1.md || fail "trc(1) lacks $page"
	done
}

@test "pages render within 80 columns, with every underscore and no stray Markdown" {
	need man
	local source page
	for source in "$ROOT"/man/*.md; do
		page=$(basename "$source" .md)
		MANWIDTH=80 LC_ALL=C.UTF-8 man --warnings -l "$TRC_BUILD/man/$page" >"$page" 2>warnings
		assert_equal "$page: $(<warnings)" "$page: "
		assert_equal "$page: $(tr -cd _ <"$page" | wc -c)" "$page: $(tr -cd _ <"$source" | wc -c)"
		LC_ALL=C.UTF-8 run -1 grep -HE '\*\*|.{81}' "$page"
	done
}

@test "examples of the whole system are told from the others" {
	local whole=$'    trc record -g\n\n    trc runqlat 1 3\n\n    trc list\n    trc record -ga -- sleep 1'
	local own=$'    trc record -g -- ls -a\n\n    trc record -g \\\n        -p 1'
	assert_equal "$(examples plain <<<"$whole")$(examples system <<<"$own")" ""
	assert_equal "$(examples system <<<"$whole" | tr -cd '\f')" $'\f\f\f'
	assert_equal "$(examples plain <<<"$own" | tr -cd '\f')" $'\f\f'
}

@test "the examples of the README and the commands' pages run" {
	need jq xz
	run_examples plain "$ROOT/README.md" "$ROOT"/man/*.1.md
}

@test "the recipes and the examples of the other pages run" {
	need jq xz
	run_examples plain "$ROOT"/man/*.7.md
}

@test "the examples with perf run" {
	need_perf
	mkdir bin
	ln -s "$PERF" bin/perf
	HOME=$PWD PATH=$PWD/bin:$PATH run_examples perf "$ROOT"/man/*.md
}

@test "the examples with Python run" {
	need /usr/bin/python3
	run_examples /usr/bin/python3 "$ROOT"/man/*.md
}

@test "the examples with Node.js run" {
	need node
	echo 'process.on("exit", () => require("fs").unlinkSync("/tmp/perf-" + process.pid + ".map"))' >app.js
	run_examples node "$ROOT"/man/*.md
}

@test "the examples with .NET run" {
	[[ -x $DOTNET ]] || skip "needs the .NET SDK in TRC_DOTNET"
	build_managed app.dll
	PATH=$DOTNET_ROOT:$PATH run_examples dotnet "$ROOT"/man/*.md
}

# bats test_tags=guest
@test "the examples that trace the whole system run" {
	need_guest
	need xz
	run_examples system "$ROOT/README.md" "$ROOT"/man/*.md
}
