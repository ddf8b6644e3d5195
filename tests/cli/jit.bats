#!/usr/bin/env bats
# Names of generated code.

load common
load symbols

DOTNET_ROOT=${TRC_DOTNET:-${XDG_CACHE_HOME:-$HOME/.cache}/trc-peers/dotnet/lib/dotnet}

# Removes what the recorded processes left in /tmp.
remove_maps() {
	local pid
	for pid in $(trc script -F pid | sort -u); do
		rm -f "/tmp/perf-$pid.map" "/tmp/perfinfo-$pid.map" "/tmp/jit-$pid.dump"
	done
	rm -f jit-*.dump
}

# Like sample; afterwards the names can only come from the trace.
sample_runtime() {
	sample "$@" >/dev/null
	remove_maps
}

assert_first_then_second() {
	assert_between "$(share_of first "$@")" 27 39
	assert_between "$(share_of second "$@")" 60 73
}

@test "a reused address has the name that it had at the time" {
	local file memory
	for file in map dump; do
		for memory in anon memfd; do
			sample_runtime -- generator $file $memory
			assert_first_then_second
		done
	done
}

@test "a map that is written at exit names earlier samples" {
	sample_runtime -- generator late anon
	assert_between "$(share_of second)" 90 100
}

@test "the files are found in the process's own pid and mount namespaces" {
	need_root
	local file
	for file in map dump late; do
		sample -- unshare -mpf sh -c \
			"exec 3<'$WORKLOADS/generator'; mount -t tmpfs none /tmp && cd /tmp &&
			exec /proc/self/fd/3 $file anon"
		assert_mostly second
	done
}

@test "a map that is a FIFO, a link or garbage names nothing and stops nothing" {
	local plant
	printf '0 7fffffffffffffff secret\n' >secret
	for plant in mkfifo "ln -s $PWD/secret" "cp $WORKLOADS/shares"; do
		sample_runtime -- sh -c "$plant /tmp/perf-\$\$.map && exec generator none anon"
		assert_between "$(share_of 'secret|first|second')" 0 0
		assert_between "$(stat_of samples)" 300 1000
	done
}

@test "a perf.data is named from the jitdump, with no inject step" {
	need_perf
	"$PERF" record -q -N --no-bpf-event -k mono -e cpu-clock:u -o perf.data generator dump anon
	assert_first_then_second -i perf.data
}

@test "Node.js" {
	need node
	cat >hot.js <<-'EOF'
		function churn(x) { for (let i = 0; i < 1e6; i++) x = (x * 31 + i) | 0; return x; }
		for (let x = 0; process.cpuUsage().user < 400000;) x = churn(x);
	EOF
	local flag
	for flag in --perf-basic-prof --perf-prof; do
		sample_runtime -- node $flag --no-turbo-inlining hot.js
		assert_mostly '.*churn .*hot.js.*'
	done
	sample -- node hot.js
	run -0 trc report
	assert_contains "$output" --perf-basic-prof
}

@test "the JVM" {
	need java javac
	cat >Hot.java <<-'EOF'
		public class Hot {
		    static int churn(int x) { for (int i = 0; i < 1000000; i++) x = x * 31 + (x >> 3); return x; }
		    public static void main(String[] args) {
		        int x = 1;
		        for (int i = 0; i < 300; i++) x = churn(x + i);
		        System.out.println(x);
		    }
		}
	EOF
	javac Hot.java
	sample_runtime -- java -XX:+UnlockDiagnosticVMOptions -XX:+DumpPerfMapAtExit -XX:-Inline Hot
	assert_mostly 'int Hot.churn\(int\)'
	sample -- java Hot
	run -0 trc report
	assert_contains "$output" DumpPerfMapAtExit
}

@test ".NET, with its code in a memfd" {
	[[ -x $DOTNET_ROOT/dotnet ]] || skip "needs the .NET SDK in TRC_DOTNET"
	local framework mode
	framework=$(echo "$DOTNET_ROOT"/shared/Microsoft.NETCore.App/*)
	export DOTNET_SYSTEM_GLOBALIZATION_INVARIANT=1
	cat >Hot.cs <<-'EOF'
		class Hot {
		    [System.Runtime.CompilerServices.MethodImpl(System.Runtime.CompilerServices.MethodImplOptions.NoInlining)]
		    static int Churn(int x) { for (int i = 0; i < 1000000; i++) x = x * 31 + (x >> 3); return x; }
		    static void Main() { for (int i = 0, x = 1; i < 300; i++) x = Churn(x + i); }
		}
	EOF
	"$DOTNET_ROOT/dotnet" "$DOTNET_ROOT"/sdk/*/Roslyn/bincore/csc.dll -nologo -optimize Hot.cs \
		-r:"$framework/System.Private.CoreLib.dll" -out:Hot.dll
	jq -n --arg version "${framework##*/}" \
		'{ runtimeOptions: { framework: { name: "Microsoft.NETCore.App", version: $version } } }' \
		>Hot.runtimeconfig.json
	# .NET 10 writes a jitdump only where it lists stubs one by one.
	for mode in 1:0 2:2; do
		DOTNET_PerfMapEnabled=${mode%:*} DOTNET_PerfMapStubGranularity=${mode#*:} \
			sample_runtime -- "$DOTNET_ROOT/dotnet" Hot.dll
		assert_mostly '.*Hot::Churn.*'
	done
}
