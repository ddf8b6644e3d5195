# shellcheck shell=bash disable=SC2153
# Every command, view, export, sort key, field and filter term: on a tiny trace, and on programs
# that trc was not tuned to. Prints the slowest.

commands=(report 'report --'{stat,header-only,json,tree,by-name,no-children,mem,'callers a','callees a'}
	'report --'{group-pats' {%}!=>x',fold-pats' a',fold-pct' 1',inc-pats' a',exc-pats' zz',time' 10%-20%'}
	'report --sort '{comm,pid,tgid,dso,sym,name,symoff,srcline,srcfile,cpu,time,period,op,mem,tlb}
	'report --sort '{snoop,locked,blocked,symbol_daddr,dso_daddr,daddr,local_weight,data_page_size}
	script 'script --json' 'script -F '{comm,pid,tid,cpu,misc,time,period,event,addr,data_src,weight}
	'script -F ip,'{sym,symoff,dso,dsoff,srcline} 'import -o -'
	'export -o - -f '{folded,html,pprof,firefox,speedscope,perfview,perf}
	'report --stat --filter '{ip,tid,pid,cpu,time,addr,period,weight,data_pgsz}'>1'
	'report --stat --filter '{mem_op==load,mem_lvl==na,mem_dtlb==na,mode==user,'comm~"a*"'}
	'report --stat --filter '{'ip in sym("m*")','ip in dso("lib*")','stack has sym("m*")'})

# slowest NAME COUNT: times each command on NAME.trc, and prints "MS COMMAND" for the slowest.
slowest() {
	local command words
	for command in "${commands[@]}"; do
		read -ra words <<<"${command%%--filter *}"
		[[ $command != *--filter* ]] || words+=(--filter "${command#*--filter }")
		timed trc "${words[@]}" -i "$1.trc"
		echo "$WALL $command"
	done | sort -rn | sed -n "1,$2p"
}

record() {
	trc record -q -e cpu-clock -g -d -W --data-page-size -o "$1.trc" "${@:2}" >/dev/null
}

record tiny -F 4000 -- shares 250
slowest tiny 3 | while read -r wall command; do
	figure "1,000 samples: $command" "$wall" ms '<=' 30
done

echo "int twice(int n) { return 2 * n; }" >unit.c
record threads -F 4000 -- threads 1000
# shellcheck disable=SC2016 # the inner shell expands it
record build -F 4000 -- sh -c 'seq 700 | xargs -P 4 -I {} cc -O2 -c "$0" -o /dev/null' unit.c
programs=(threads build)
if command -v java >/dev/null; then
	record jvm -F 4000 -- java -XX:+PreserveFramePointer -XX:+UnlockDiagnosticVMOptions \
		-XX:+DumpPerfMapAtExit "$BENCH/Words.java"
	programs+=(jvm)
fi
if command -v rustc >/dev/null; then
	rustc -O -g -o words "$BENCH/words.rs"
	record rust -F 10000 -- ./words
	programs+=(rust)
fi
for name in "${programs[@]}"; do
	samples=$(samples_in "$name.trc")
	timed trc report -i "$name.trc"
	figure "$name ($samples samples): report" "$(calc "$WALL * 1e3 / $samples")" us
	RUNS=1 slowest "$name" 2 | while read -r wall command; do
		figure "$name: $command" "$(calc "$wall * 1e3 / $samples")" us
	done
done
