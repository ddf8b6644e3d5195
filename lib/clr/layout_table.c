#include "lib/clr/layouts.h"

#define GC(name, fields)                       \
	{                                      \
		name, CLR_GC, CLR_INFO, fields \
	}
#define GC_VERBOSE(name, fields)                  \
	{                                         \
		name, CLR_GC, CLR_VERBOSE, fields \
	}
#define THREADING(name, fields)                       \
	{                                             \
		name, CLR_THREADING, CLR_INFO, fields \
	}
#define EXCEPTION(name, fields)                       \
	{                                             \
		name, CLR_EXCEPTION, CLR_INFO, fields \
	}
#define LOADER(name, fields)                       \
	{                                          \
		name, CLR_LOADER, CLR_INFO, fields \
	}
#define TIERING(name, fields)                           \
	{                                               \
		name, CLR_COMPILATION, CLR_INFO, fields \
	}

#define WORKERS "ActiveWorkerThreadCount:4 RetiredWorkerThreadCount:4"
#define HANDLER "EntryEIP:x MethodID:x MethodName:s"
#define METHOD "MethodID:x ModuleID:x MethodStartAddress:x MethodSize:4 MethodToken:4 MethodFlags:4"
#define METHOD_NAMES " MethodNamespace:s MethodName:s MethodSignature:s"
#define MODULE "ModuleID:x AssemblyID:x ModuleFlags:4 :4 ModuleILPath:s"
#define ASSEMBLY "AssemblyID:x :8 :8 AssemblyFlags:4 FullyQualifiedAssemblyName:s"
#define BINDING ":2 AssemblyName:s AssemblyPath:s RequestingAssembly:s AssemblyLoadContext:s"

const struct clr_layout clr_layouts[CLR_EVENT_IDS] = {
	[0] = { .fields = "EventID:4" },
	[CLR_GC_START] = GC("GCStart", "Count:4 Depth:4 Reason:4 Type:4"),
	[CLR_GC_END] = GC("GCEnd", "Count:4 Depth:4"),
	[CLR_GC_RESTART_END] = GC("GCRestartEEEnd", ""),
	[4] = GC("GCHeapStats",
		 "GenerationSize0:8 TotalPromotedSize0:8 GenerationSize1:8 TotalPromotedSize1:8 "
		 "GenerationSize2:8 TotalPromotedSize2:8 GenerationSize3:8 TotalPromotedSize3:8 "
		 "FinalizationPromotedSize:8 FinalizationPromotedCount:8 PinnedObjectCount:4 "
		 "SinkBlockCount:4 GCHandleCount:4 :2 GenerationSize4:8 TotalPromotedSize4:8"),
	[5] = GC("GCCreateSegment", "Address:x Size:8 Type:4"),
	[6] = GC("GCFreeSegment", "Address:x"),
	[7] = GC("GCRestartEEBegin", ""),
	[8] = GC("GCSuspendEEEnd", ""),
	[CLR_GC_SUSPEND_BEGIN] = GC("GCSuspendEEBegin", "Reason:4 Count:4"),
	[10] = GC_VERBOSE("GCAllocationTick",
			  "AllocationAmount:4 AllocationKind:4 :2 AllocationAmount64:8 TypeID:p "
			  "TypeName:s HeapIndex:4 Address:p ObjectSize:8"),
	[11] = { "GCCreateConcurrentThread", CLR_GC | CLR_THREADING, CLR_INFO, "" },
	[12] = { "GCTerminateConcurrentThread", CLR_GC | CLR_THREADING, CLR_INFO, "" },
	[13] = GC("GCFinalizersEnd", "Count:4"),
	[14] = GC("GCFinalizersBegin", ""),
	[29] = GC_VERBOSE("FinalizeObject", "TypeID:p ObjectID:p"),
	[30] = { "SetGCHandle", CLR_GC_HANDLE, CLR_INFO,
		 "HandleID:p ObjectID:p Kind:4 Generation:4" },
	[31] = { "DestroyGCHandle", CLR_GC_HANDLE, CLR_INFO, "HandleID:p" },
	[33] = GC_VERBOSE("PinObjectAtGCTime", "HandleID:p ObjectID:p ObjectSize:8 TypeName:s"),
	[35] = GC("GCTriggered", "Reason:4"),
	[39] = { "GCDynamicEvent", CLR_GC | CLR_GC_HANDLE, CLR_INFO, "Name:s DataSize:4" },
	[50] = THREADING("ThreadPoolWorkerThreadStart", WORKERS),
	[51] = THREADING("ThreadPoolWorkerThreadStop", WORKERS),
	[54] = THREADING("ThreadPoolWorkerThreadAdjustmentSample", "Throughput:d"),
	[55] = THREADING("ThreadPoolWorkerThreadAdjustmentAdjustment",
			 "AverageThroughput:d NewWorkerThreadCount:4 Reason:4"),
	[57] = THREADING("ThreadPoolWorkerThreadWait", WORKERS),
	[58] = THREADING("YieldProcessorMeasurement", ":2 NsPerYield:d EstablishedNsPerYield:d"),
	[59] = THREADING("ThreadPoolMinMaxThreads", "MinWorkerThreads:2 MaxWorkerThreads:2"),
	[70] = THREADING("ThreadCreating", ""),
	[71] = THREADING("ThreadRunning", ""),
	[CLR_EXCEPTION_THROWN] = { "ExceptionThrown", CLR_EXCEPTION, CLR_ERROR,
				   "ExceptionType:s ExceptionMessage:s ExceptionEIP:p "
				   "ExceptionHRESULT:4 ExceptionFlags:2" },
	[81] = { "ContentionStart", CLR_CONTENTION, CLR_INFO,
		 "ContentionFlags:1 :2 LockID:p AssociatedObjectID:p LockOwnerThreadID:8" },
	[85] = THREADING("ThreadCreated",
			 "ManagedThreadID:x :8 Flags:4 ManagedThreadIndex:4 OSThreadID:4"),
	[86] = THREADING("ThreadTerminated", "ManagedThreadID:x"),
	[90] = { "ContentionLockCreated", CLR_CONTENTION, CLR_INFO,
		 "LockID:p AssociatedObjectID:p" },
	[CLR_CONTENTION_STOP] = { "ContentionStop", CLR_CONTENTION, CLR_INFO,
				  "ContentionFlags:1 :2 DurationNs:n" },
	[141] = { "MethodLoad", CLR_JIT, CLR_INFO, METHOD },
	[142] = { "MethodUnload", CLR_JIT, CLR_INFO, METHOD },
	[143] = { "MethodLoadVerbose", CLR_JIT, CLR_INFO, METHOD METHOD_NAMES },
	[144] = { "MethodUnloadVerbose", CLR_JIT, CLR_INFO, METHOD METHOD_NAMES },
	[145] = { "MethodJittingStarted", CLR_JIT, CLR_VERBOSE,
		  "MethodID:x ModuleID:x MethodToken:4 MethodILSize:4" METHOD_NAMES },
	[146] = { "MethodJitMemoryAllocatedForCode", CLR_JIT, CLR_VERBOSE,
		  "MethodID:x ModuleID:x JitHotCodeRequestSize:8 JitRODataRequestSize:8 "
		  "AllocatedSizeForJitCode:8" },
	[151] = LOADER("DomainModuleLoad",
		       "ModuleID:x AssemblyID:x :8 ModuleFlags:4 :4 ModuleILPath:s"),
	[152] = LOADER("ModuleLoad", MODULE),
	[153] = LOADER("ModuleUnload", MODULE),
	[154] = LOADER("AssemblyLoad", ASSEMBLY),
	[155] = LOADER("AssemblyUnload", ASSEMBLY),
	[156] = LOADER("AppDomainLoad", "AppDomainID:x AppDomainFlags:4 AppDomainName:s"),
	[157] = LOADER("AppDomainUnload", "AppDomainID:x AppDomainFlags:4 AppDomainName:s"),
	[200] = GC_VERBOSE("IncreaseMemoryPressure", "BytesAllocated:8"),
	[201] = GC_VERBOSE("DecreaseMemoryPressure", "BytesFreed:8"),
	[202] = GC("GCMarkWithType", "HeapNum:4 :2 Type:4 Bytes:8"),
	[203] = GC_VERBOSE("GCJoin", "Heap:4 JoinTime:4 JoinType:4 :2 JoinID:4"),
	[204] = GC("GCPerHeapHistory",
		   ":2 :p :p :p :p :p :p RunningFreeListEfficiency:4 CondemnReasons0:4 "
		   "CondemnReasons1:4 CompactMechanisms:4 ExpandMechanisms:4 HeapIndex:4"),
	[205] = GC("GCGlobalHeapHistory",
		   "FinalYoungestDesired:8 NumHeaps:4 CondemnedGeneration:4 Gen0ReductionCount:4 "
		   "Reason:4 GlobalMechanisms:4 :2 PauseMode:4 MemoryPressure:4"),
	[208] = GC("GCLOHCompact", ":2 Count:2"),
	[209] = GC_VERBOSE("GCFitBucketInfo", ":2 BucketKind:2 TotalSize:8 Count:2"),
	[250] = EXCEPTION("ExceptionCatchStart", HANDLER),
	[251] = EXCEPTION("ExceptionCatchStop", ""),
	[252] = EXCEPTION("ExceptionFinallyStart", HANDLER),
	[253] = EXCEPTION("ExceptionFinallyStop", ""),
	[254] = EXCEPTION("ExceptionFilterStart", HANDLER),
	[255] = EXCEPTION("ExceptionFilterStop", ""),
	[256] = EXCEPTION("ExceptionThrownStop", ""),
	[280] = TIERING("TieredCompilationSettings", ":2 Flags:4"),
	[281] = TIERING("TieredCompilationPause", ""),
	[282] = TIERING("TieredCompilationResume", ":2 NewMethodCount:4"),
	[283] = TIERING("TieredCompilationBackgroundJitStart", ":2 PendingMethodCount:4"),
	[284] = TIERING("TieredCompilationBackgroundJitStop",
			":2 PendingMethodCount:4 JittedMethodCount:4"),
	[290] = { "AssemblyLoadStart", CLR_BINDER, CLR_INFO, BINDING },
	[291] = { "AssemblyLoadStop", CLR_BINDER, CLR_INFO,
		  BINDING " :s Success:4 ResultAssemblyName:s ResultAssemblyPath:s Cached:4" },
	[292] = { "ResolutionAttempted", CLR_BINDER, CLR_INFO,
		  ":2 AssemblyName:s Stage:2 AssemblyLoadContext:s Result:2 ResultAssemblyName:s "
		  "ResultAssemblyPath:s ErrorMessage:s" },
	[296] = { "KnownPathProbed", CLR_BINDER, CLR_INFO, ":2 FilePath:s Source:2 Result:4" },
	[301] = { "WaitHandleWaitStart", CLR_WAIT_HANDLE, CLR_VERBOSE,
		  "WaitSource:1 AssociatedObjectID:p" },
	[302] = { "WaitHandleWaitStop", CLR_WAIT_HANDLE, CLR_VERBOSE, "" },
};
