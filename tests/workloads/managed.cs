// A .NET program that does what its arguments say, in order, and then what each line of its input
// says if the last argument is "serve". It prints each command when it has done it.
using System;
using System.Diagnostics;
using System.Runtime.CompilerServices;
using System.Threading;

static class Managed
{
	static object kept;

	[MethodImpl(MethodImplOptions.NoInlining)]
	static void Fail(int i)
	{
		if (i % 3 == 2)
			throw new FormatException("naïve \U0001F600");
		throw new InvalidOperationException("on purpose");
	}

	static void Throw(int count)
	{
		for (int i = 0; i < count; i++) {
			try {
				Fail(i);
			} catch (Exception) {
			}
		}
	}

	// The other thread holds the lock for so long after this one has begun to wait for it.
	static void Contend(int milliseconds)
	{
		object gate = new object();
		long before = Monitor.LockContentionCount;
		Thread waiter = new Thread(() => { lock (gate) { } });

		lock (gate) {
			waiter.Start();
			while (Monitor.LockContentionCount == before)
				Thread.Sleep(1);
			Thread.Sleep(milliseconds);
		}
		waiter.Join();
	}

	[MethodImpl(MethodImplOptions.NoInlining)]
	static double Crunch(double value)
	{
		for (int i = 0; i < 5000000; i++)
			value = value * 0.999 + i;
		return value;
	}

	static void Spin(int milliseconds)
	{
		TimeSpan end = Environment.CpuUsage.TotalTime + TimeSpan.FromMilliseconds(milliseconds);

		while (Environment.CpuUsage.TotalTime < end)
			kept = Crunch(1);
	}

	// Each handle is two events of the keyword gchandle. A rate of 0 is as fast as it goes.
	static void Handles(int count, int perSecond)
	{
		Stopwatch clock = Stopwatch.StartNew();

		for (int i = 0; i < count; i++) {
			System.Runtime.InteropServices.GCHandle.Alloc(clock).Free();
			while (perSecond > 0 && i % 500 == 0 && clock.Elapsed.TotalSeconds * perSecond < i)
				Thread.Sleep(1);
		}
	}

	static void Run(string command)
	{
		string[] words = command.Split('=', '@');
		int count = words.Length > 1 ? int.Parse(words[1]) : 0;

		switch (words[0]) {
		case "collect":
			for (int i = 0; i < count; i++)
				GC.Collect();
			break;
		case "young":
			for (int i = 0; i < count; i++)
				GC.Collect(0);
			break;
		case "allocate":
			for (int i = 0; i < count; i++)
				kept = new byte[1000];
			break;
		case "throw":
			Throw(count);
			break;
		case "contend":
			Contend(count);
			break;
		case "spin":
			Spin(count);
			break;
		case "handles":
			Handles(count, words.Length > 2 ? int.Parse(words[2]) : 0);
			break;
		case "pauses":
			// In ns, and then the collections of each generation, less those of older ones.
			command += " " + GC.GetTotalPauseDuration().Ticks * 100;
			for (int i = 0; i < 3; i++)
				command += " " + (GC.CollectionCount(i) - (i < 2 ? GC.CollectionCount(i + 1) : 0));
			break;
		}
		Console.WriteLine(command);
	}

	static void Main(string[] commands)
	{
		foreach (string command in commands)
			Run(command);
		if (commands.Length > 0 && commands[^1] == "serve")
			for (string line; (line = Console.ReadLine()) != null;)
				Run(line);
	}
}
