// Scenes that make code and free it, so that its addresses are used again.
using System;
using System.IO;
using System.Reflection;
using System.Reflection.Emit;
using System.Runtime.CompilerServices;
using System.Runtime.Loader;
using System.Text;
using System.Threading;
using static System.Runtime.CompilerServices.MethodImplOptions;

namespace Demo;

public static class Churn
{
	static readonly byte[] image = File.ReadAllBytes(typeof(Churn).Assembly.Location);
	static readonly object[] kept = new object[1000];
	static readonly AssemblyLoadContext[] contexts = new AssemblyLoadContext[5];
	static readonly Random coin = new(1); // In strict turns, each could keep its own addresses.
	static int round;

	static void Collect()
	{
		GC.Collect();
		GC.WaitForPendingFinalizers();
	}

	[MethodImpl(NoInlining)]
	static long RunEmitted(string callee) => Scenes.Emit("Calls" + callee, typeof(Scenes), callee)(500_000);

	static void Methods()
	{
		RunEmitted(coin.Next(2) == 0 ? "Even" : "Odd");
		Collect();
	}

	// Each copy of this assembly has the name of one method changed, and an id to match.
	[MethodImpl(NoInlining)]
	static void RunCopy(bool isEven)
	{
		byte[] copy = (byte[])image.Clone();
		string name = isEven ? "CallsEven" : "CallsOdd\0";
		Encoding.ASCII.GetBytes(name).CopyTo(copy, copy.AsSpan().IndexOf(Encoding.ASCII.GetBytes(nameof(CallsWhat))));
		Guid.NewGuid().TryWriteBytes(copy.AsSpan(copy.AsSpan().IndexOf(typeof(Churn).Module.ModuleVersionId.ToByteArray())));
		var context = new AssemblyLoadContext(null, isCollectible: true);
		context.LoadFromStream(new MemoryStream(copy)).GetType("Demo.Churn").GetMethod(name.TrimEnd('\0'))
			.CreateDelegate<Func<Func<long, long>, long>>()(isEven ? Scenes.Even : Scenes.Odd);
		contexts[round % contexts.Length]?.Unload();
		contexts[round % contexts.Length] = context;
	}

	public static long CallsWhat(Func<long, long> callee) => callee(1_000_000) + 1;

	static void Assemblies()
	{
		round++;
		RunCopy(coin.Next(2) == 0);
		Collect();
	}

	// An assembly that was never a file has no image to take names from.
	static void Built()
	{
		TypeBuilder type = AssemblyBuilder.DefineDynamicAssembly(new AssemblyName("Proxies"), AssemblyBuilderAccess.Run)
			.DefineDynamicModule("Proxies").DefineType("Proxy", TypeAttributes.Public);
		ILGenerator il = type.DefineMethod("Run", MethodAttributes.Public | MethodAttributes.Static, typeof(long), null).GetILGenerator();
		il.Emit(OpCodes.Ldc_I8, long.MaxValue);
		il.Emit(OpCodes.Call, typeof(Scenes).GetMethod("Spin"));
		il.Emit(OpCodes.Neg);
		il.Emit(OpCodes.Ret);
		type.CreateType().GetMethod("Run").CreateDelegate<Func<long>>()();
	}

	[MethodImpl(NoInlining)] static object Make(int n) => new long[n % 50];

	// Each store goes through the write barrier.
	[MethodImpl(NoInlining)]
	static void Stores()
	{
		for (int i = 0; ; i = (i + 1) % kept.Length)
			kept[i] = Make(i);
	}

	// To stop the thread of the next scene, the runtime must catch it as it returns.
	static void Collector() => new Thread(() => {
		for (;; Thread.Sleep(1))
			GC.Collect();
	}).Start();

	[MethodImpl(NoInlining)] static int Fail(int[] none) => round++ % 2 == 0 ? none.Length : throw new IOException();

	[MethodImpl(NoInlining)]
	static void Throws()
	{
		try {
			Fail(null);
		} catch (Exception) {
			Scenes.Spin(3000);
		}
	}
}
