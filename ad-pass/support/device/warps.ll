; The instructions of a GPU that stable Rust cannot spell.

@zymase_shared = external addrspace(3) global [0 x i8], align 16
@zymase_parts = addrspace(3) global [14336 x i8] undef, align 16

define i64 @__zymase_device_thread() {
  %narrow = call i32 @llvm.nvvm.read.ptx.sreg.tid.x()
  %wide = zext i32 %narrow to i64
  ret i64 %wide
}

define i64 @__zymase_device_threads() {
  %narrow = call i32 @llvm.nvvm.read.ptx.sreg.ntid.x()
  %wide = zext i32 %narrow to i64
  ret i64 %wide
}

define i64 @__zymase_device_block() {
  %narrow = call i32 @llvm.nvvm.read.ptx.sreg.ctaid.x()
  %wide = zext i32 %narrow to i64
  ret i64 %wide
}

define i64 @__zymase_device_blocks() {
  %narrow = call i32 @llvm.nvvm.read.ptx.sreg.nctaid.x()
  %wide = zext i32 %narrow to i64
  ret i64 %wide
}

define i64 @__zymase_device_lane() {
  %narrow = call i32 @llvm.nvvm.read.ptx.sreg.laneid()
  %wide = zext i32 %narrow to i64
  ret i64 %wide
}

define ptr @__zymase_device_shared() {
  ret ptr addrspacecast (ptr addrspace(3) @zymase_shared to ptr)
}

define ptr @zymase_warp_parts() {
  ret ptr addrspacecast (ptr addrspace(3) @zymase_parts to ptr)
}

define ptr @__zymase_device_global(i64 %address) {
  %global = inttoptr i64 %address to ptr addrspace(1)
  %generic = addrspacecast ptr addrspace(1) %global to ptr
  ret ptr %generic
}

; A buffer is in global memory and well aligned, so that several of its floats can be loaded at once.
define ptr @__zymase_device_elements(i64 %address) {
  %global = inttoptr i64 %address to ptr addrspace(1)
  %generic = addrspacecast ptr addrspace(1) %global to ptr
  call void @llvm.assume(i1 true) [ "align"(ptr %generic, i64 16) ]
  ret ptr %generic
}

define void @__zymase_device_barrier() {
  call void @llvm.nvvm.barrier.cta.sync.all(i32 0)
  ret void
}

define void @__zymase_device_rejoin() {
  call void @llvm.nvvm.bar.warp.sync(i32 -1)
  ret void
}

; It cannot fault.
define void @zymase_device_prefetch(ptr addrspace(1) %address) {
  call void asm sideeffect "prefetch.global.L1 [$0];", "l"(ptr addrspace(1) %address) nounwind willreturn memory(inaccessiblemem: readwrite)
  ret void
}

define void @zymase_warp_add_i64(i64 %address, i64 %amount) {
  %global = inttoptr i64 %address to ptr addrspace(1)
  atomicrmw add ptr addrspace(1) %global, i64 %amount syncscope("device") monotonic
  ret void
}

define float @zymase_warp_add_f32(ptr %address, float %amount) {
  %held = atomicrmw fadd ptr %address, float %amount syncscope("device") monotonic
  ret float %held
}

define void @zymase_warp_add_f64(ptr %address, double %amount) {
  atomicrmw fadd ptr %address, double %amount syncscope("device") monotonic
  ret void
}

define i32 @zymase_warp_active_lanes() {
  %lanes = call i32 @llvm.nvvm.activemask()
  ret i32 %lanes
}

define i32 @zymase_warp_agrees(i64 %number) {
  %both = call { i32, i1 } @llvm.nvvm.match.all.sync.i64p(i32 -1, i64 %number)
  %agrees = extractvalue { i32, i1 } %both, 1
  %wide = zext i1 %agrees to i32
  ret i32 %wide
}

define i32 @zymase_warp_swap(i32 %word, i32 %bits) {
  %other = call i32 @llvm.nvvm.shfl.sync.bfly.i32(i32 -1, i32 %word, i32 %bits, i32 31)
  ret i32 %other
}

define i32 @zymase_warp_is_local(ptr %address) {
  %is_local = call i1 @llvm.nvvm.isspacep.local(ptr %address)
  %wide = zext i1 %is_local to i32
  ret i32 %wide
}

define void @zymase_warp_exit() noreturn {
  call void @llvm.nvvm.exit()
  unreachable
}

; The one kernel of a module that the runtime launches. The pass fills in its name and the size of its parameter.
; It is copied word by word, since LLVM crashes on some uses of a parameter's address.
define ptx_kernel void @KERNEL(ptr byval([WORDS x i64]) align 16 %parameter) {
  %frame = alloca [WORDS x i64], align 16
  %words = load [WORDS x i64], ptr %parameter, align 16
  store [WORDS x i64] %words, ptr %frame, align 16
  call void @zymase.kernel.body(ptr %frame, ptr null)
  ret void
}

declare void @zymase.kernel.body(ptr, ptr)
