#!/usr/bin/env bats

load common

@test "--version names the trace format" {
	run -0 trc --version
	[[ $output =~ ^trc\ [0-9.]+\ \(trace\ format\ [0-9]+\)$ ]]
}

@test "a misspelt command is a usage error that suggests the nearest" {
	run -2 trc recrod
	assert_contains "$output" "did you mean 'record'?"
}

@test "no command prints the usage and fails" {
	run -2 trc
	assert_contains "$output" "Usage: trc COMMAND"
}
