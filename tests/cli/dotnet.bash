# Finds the .NET SDK and builds tests/workloads/managed.cs. For the tests and the benchmark.

DOTNET_ROOT=${TRC_DOTNET:-${XDG_CACHE_HOME:-$HOME/.cache}/trc-peers/dotnet/lib/dotnet}
DOTNET=$DOTNET_ROOT/dotnet
export DOTNET DOTNET_ROOT DOTNET_SYSTEM_GLOBALIZATION_INVARIANT=1

# build_managed OUTPUT.dll: calls the compiler itself, which takes a second and no network.
build_managed() {
	local source references=() library
	source=$(dirname "${BASH_SOURCE[0]}")/../workloads/managed.cs
	for library in "$DOTNET_ROOT"/packs/Microsoft.NETCore.App.Ref/*/ref/*/System.{Console,Runtime,Runtime.InteropServices,Threading,Threading.Thread}.dll; do
		references+=("-r:$library")
	done
	"$DOTNET" "$DOTNET_ROOT"/sdk/*/Roslyn/bincore/csc.dll -nologo -optimize "${references[@]}" \
		"$source" "-out:$1" || return
	echo '{"runtimeOptions": {"rollForward": "LatestMajor",
		"framework": {"name": "Microsoft.NETCore.App", "version": "9.0.0"}}}' \
		>"${1%.dll}.runtimeconfig.json"
}
