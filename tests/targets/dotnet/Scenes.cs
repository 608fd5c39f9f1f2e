// Scenes NAME...: plays the named scenes in turn for ever, each for a moment.
using System;
using System.Collections.Generic;
using System.Reflection;
using System.Reflection.Emit;
using System.Runtime.CompilerServices;
using System.Runtime.InteropServices;
using static System.Runtime.CompilerServices.MethodImplOptions;

namespace Demo;

public interface IShape { long Area(long n); }

public static unsafe class Scenes
{
	static long sink;
	static readonly List<long> numbers = new(new long[100]);
	static readonly IShape[] shapes = { new Shape<int>(), new Shape<string>(), new Shape<byte>() };
	static Func<long, long> emitted;

	[DllImport("libc")]
	static extern void qsort(long* items, nuint count, nuint size, IntPtr compare);

	// Optimised, these are nearly all prolog and epilog, and Middle has no frame pointer.
	[MethodImpl(NoInlining)] public static long Leaf(long n) => n * 31 + 7;
	[MethodImpl(NoInlining)] static long Middle(long n) => Leaf(n) + 1;
	[MethodImpl(NoInlining)] static long Outer(long n) => Middle(n) + Middle(n + 1) + Middle(n + 2);

	[MethodImpl(NoInlining)]
	public static long Spin(long count)
	{
		long sum = 0;
		for (long i = 0; i < count; i++)
			sum += Leaf(i);
		return sum;
	}

	[MethodImpl(NoInlining)]
	static void Calls()
	{
		for (int i = 0; i < 100_000; i++)
			sink += Outer(i);
	}

	// It is called once, so it can be optimised only by on-stack replacement.
	[MethodImpl(NoInlining)]
	static void Endless()
	{
		for (long i = 0; ; i++)
			sink += Outer(i);
	}

	[MethodImpl(NoOptimization)]
	static void Library()
	{
		numbers.ForEach([MethodImpl(NoInlining)] (n) => sink += Spin(4000));
		sink++;
	}

	[MethodImpl(NoInlining)]
	static void Interfaces()
	{
		for (int i = 0; i < 200_000; i++)
			sink += shapes[i % 3].Area(i);
	}

	[MethodImpl(NoInlining)]
	static void Allocas()
	{
		for (int i = 0; i < 2000; i++)
			sink += Grow(16 + i % 64 * 16);
	}

	[MethodImpl(NoInlining)]
	static long Grow(int size)
	{
		byte* bytes = stackalloc byte[size];
		return Large(bytes[size - 1]) + 1;
	}

	struct Block { public fixed long Words[2000]; }

	[MethodImpl(NoInlining), SkipLocalsInit]
	static long Large(long n)
	{
		Block block;
		block.Words[n] = Spin(200);
		return block.Words[n] + 1;
	}

	[MethodImpl(NoInlining)]
	static void Finally()
	{
		try {
			sink++;
		} finally {
			sink += Spin(400_000);
		}
	}

	[MethodImpl(NoInlining)]
	static void Native()
	{
		long* items = stackalloc long[64];
		qsort(items, 64, 8, (IntPtr)(delegate* unmanaged<long*, long*, int>)&Compare);
		sink++;
	}

	[UnmanagedCallersOnly]
	static int Compare(long* a, long* b) => (int)Spin(2000) & 1;

	public static Func<long, long> Emit(string name, Type owner, string callee)
	{
		var method = new DynamicMethod(name, typeof(long), new[] { typeof(long) }, typeof(Scenes));
		ILGenerator il = method.GetILGenerator();
		il.Emit(OpCodes.Ldarg_0);
		il.Emit(OpCodes.Call, owner.GetMethod(callee));
		il.Emit(OpCodes.Ldarg_0);
		il.Emit(OpCodes.Add);
		il.Emit(OpCodes.Ret);
		return method.CreateDelegate<Func<long, long>>();
	}

	[MethodImpl(NoInlining)] static void Dynamic() => sink += emitted(400_000);

	[MethodImpl(NoInlining)] public static long Even(long n) => Spin(n) + 1;
	[MethodImpl(NoInlining)] public static long Odd(long n) => Spin(n) + 1;

	// Never optimised, so that no scene is inlined in it.
	[MethodImpl(NoOptimization)]
	static void Main(string[] names)
	{
		Action[] scenes = Array.ConvertAll(names, Find);
		emitted = Emit("Demo.Emitted", typeof(Scenes), "Spin");
		emitted(1);
		Console.WriteLine("ready");
		for (;;)
			foreach (Action scene in scenes)
				scene();
	}

	// Prints what reflection calls each method of the core library, in order of row.
	static void Names()
	{
		static string Path(Type type) => type == null ? "" :
			Path(type.DeclaringType) + (type.IsNested || type.Namespace == null ? "" : type.Namespace + ".") + type.Name + ".";

		var names = new List<string>();
		try {
			for (int token = 0x06000001; ; token++) {
				MethodBase method = typeof(object).Module.ResolveMethod(token);
				names.Add((method.DeclaringType == null ? "<Module>." : Path(method.DeclaringType)) + method.Name);
			}
		} catch (ArgumentOutOfRangeException) {
			Console.WriteLine(string.Join('\n', names));
			Environment.Exit(0);
		}
	}

	static Action Find(string name)
	{
		const BindingFlags any = BindingFlags.Static | BindingFlags.NonPublic;
		MethodInfo method = typeof(Scenes).GetMethod(name, any) ??
			typeof(Churn).GetMethod(name, any) ?? typeof(Waits).GetMethod(name, any);
		return method.CreateDelegate<Action>();
	}

	class Shape<T> : IShape
	{
		[MethodImpl(NoInlining)] public long Area(long n) => Inner.Measure<T>(n) + 1;

		static class Inner
		{
			[MethodImpl(NoInlining)] public static long Measure<U>(long n) => Leaf(n) + 1;
		}
	}
}
