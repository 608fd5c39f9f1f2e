// Threads that sleep, and one that measures its own pauses.
using System;
using System.Collections.Generic;
using System.Diagnostics;
using System.Runtime.CompilerServices;
using System.Runtime.InteropServices;
using System.Threading;
using static System.Runtime.CompilerServices.MethodImplOptions;

namespace Demo;

public static unsafe class Waits
{
	const int RusageThread = 1, VoluntarySwitches = 16;
	static readonly object held = new();
	static volatile bool isAsked;

	[DllImport("libc")] static extern int pause();
	[DllImport("libc")] static extern int getrusage(int who, long* usage);

	[MethodImpl(NoInlining)] static void Sleep() { for (;;) Thread.Sleep(Timeout.Infinite); }
	[MethodImpl(NoInlining)] static void Event() { for (;;) new ManualResetEventSlim().Wait(); }
	[MethodImpl(NoInlining)] static void Lock() { for (;;) Monitor.Enter(held); }
	[MethodImpl(NoInlining)] static void Read() { for (;;) Console.OpenStandardInput().ReadByte(); }

	// Its frame can be found only from the frame pointer, which nothing above it has saved.
	[MethodImpl(NoInlining | AggressiveOptimization)]
	static void Alloca()
	{
		byte* bytes = stackalloc byte[Environment.ProcessorCount * 100];
		for (;;)
			bytes[0] += (byte)pause();
	}

	public static long Forever(long n)
	{
		Sleep();
		return n;
	}

	[MethodImpl(NoInlining)]
	static void Emitted()
	{
		for (;;)
			Scenes.Emit("Demo.Waiter", typeof(Waits), "Forever")(0);
	}

	static void Sleepers()
	{
		Monitor.Enter(held);
		foreach (ThreadStart wait in new ThreadStart[] { Event, Lock, Read, Alloca, Emitted })
			new Thread(wait) { Name = wait.Method.Name }.Start();
		Sleep();
	}

	static long TimesSlept()
	{
		long* usage = stackalloc long[18];
		getrusage(RusageThread, usage);
		return usage[VoluntarySwitches];
	}

	// Answers each line as tests/targets/gaps.c does.
	[MethodImpl(NoInlining | AggressiveOptimization)]
	static void WatchClock()
	{
		var gaps = new List<long>(100_000);
		long slept = TimesSlept(), before = Stopwatch.GetTimestamp();
		while (!isAsked) {
			long after = Stopwatch.GetTimestamp();
			if (after - before > 3000) {
				long nowSlept = TimesSlept();
				if (nowSlept > slept)
					gaps.Add(after - before);
				slept = nowSlept;
				after = Stopwatch.GetTimestamp();
			}
			before = after;
		}
		isAsked = false;
		Console.WriteLine(string.Join(' ', gaps));
	}

	[MethodImpl(NoInlining)]
	public static long Descend(long depth)
	{
		while (depth == 0)
			WatchClock();
		return Descend(depth - 1) + 1;
	}

	static void Listen() => new Thread(() => {
		while (Console.ReadLine() != null)
			isAsked = true;
	}).Start();

	static void Gaps()
	{
		Listen();
		Descend(60);
	}

	static void DynamicGaps()
	{
		Listen();
		Scenes.Emit("Descends", typeof(Waits), "Descend")(60);
	}
}
