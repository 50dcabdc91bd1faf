; The part of libc that derivatives need, on top of the device's malloc, free and vprintf.
; A block has its size 16 bytes before it, for realloc. There is no pool of contexts: each is destroyed after its call.

declare ptr @device.malloc(i64)
declare void @device.free(ptr)
declare i32 @vprintf(ptr, ptr)

@destructor = internal global ptr null
@format = private constant [3 x i8] c"%s\00"

define ptr @malloc(i64 %size) nobuiltin {
  %whole = call i64 @llvm.uadd.sat.i64(i64 %size, i64 16)
  %start = call ptr @device.malloc(i64 %whole)
  %failed = icmp eq ptr %start, null
  br i1 %failed, label %none, label %some
none:
  ret ptr null
some:
  store i64 %size, ptr %start
  %block = getelementptr i8, ptr %start, i64 16
  ret ptr %block
}

define i64 @malloc_usable_size(ptr %block) {
  %is_null = icmp eq ptr %block, null
  br i1 %is_null, label %none, label %some
none:
  ret i64 0
some:
  %start = getelementptr i8, ptr %block, i64 -16
  %size = load i64, ptr %start
  ret i64 %size
}

define void @free(ptr %block) nobuiltin {
  %is_null = icmp eq ptr %block, null
  %start = getelementptr i8, ptr %block, i64 -16
  %freed = select i1 %is_null, ptr null, ptr %start
  call void @device.free(ptr %freed)
  ret void
}

define ptr @calloc(i64 %count, i64 %each) nobuiltin "no-builtins" {
  %size = mul i64 %count, %each
  %block = call ptr @malloc(i64 %size)
  %failed = icmp eq ptr %block, null
  %cleared = select i1 %failed, i64 0, i64 %size
  call void @llvm.memset.p0.i64(ptr align 16 %block, i8 0, i64 %cleared, i1 false)
  ret ptr %block
}

define ptr @realloc(ptr %old, i64 %size) nobuiltin "no-builtins" {
  %new = call ptr @malloc(i64 %size)
  %failed = icmp eq ptr %new, null
  br i1 %failed, label %done, label %move
move:
  %old_size = call i64 @malloc_usable_size(ptr %old)
  %kept = call i64 @llvm.umin.i64(i64 %old_size, i64 %size)
  call void @llvm.memcpy.p0.p0.i64(ptr align 16 %new, ptr align 16 %old, i64 %kept, i1 false)
  call void @free(ptr %old)
  br label %done
done:
  ret ptr %new
}

define i32 @pthread_once(ptr %once, ptr %run) {
  call void %run()
  ret i32 0
}

define i32 @pthread_key_create(ptr %key, ptr %at_exit) {
  store ptr %at_exit, ptr @destructor
  ret i32 0
}

define ptr @pthread_getspecific(i32 %key) {
  ret ptr null
}

define i32 @pthread_setspecific(i32 %key, ptr %context) {
  %destroy = load ptr, ptr @destructor
  call void %destroy(ptr %context)
  ret i32 0
}

; Only ever given whole C strings.
define i64 @write(i32 %file, ptr %text, i64 %length) {
  %arguments = alloca ptr
  store ptr %text, ptr %arguments
  call i32 @vprintf(ptr @format, ptr %arguments)
  ret i64 %length
}

define i64 @strlen(ptr %text) nobuiltin "no-builtins" {
start:
  br label %next
next:
  %length = phi i64 [ 0, %start ], [ %longer, %next ]
  %place = getelementptr i8, ptr %text, i64 %length
  %byte = load i8, ptr %place
  %longer = add i64 %length, 1
  %is_end = icmp eq i8 %byte, 0
  br i1 %is_end, label %done, label %next
done:
  ret i64 %length
}

; There are no files.
define i32 @open(ptr %path, i32 %flags, ...) {
  ret i32 -1
}

define i64 @read(i32 %file, ptr %bytes, i64 %length) {
  ret i64 -1
}

define i32 @close(i32 %file) {
  ret i32 -1
}

define i32 @bcmp(ptr %a, ptr %b, i64 %length) nobuiltin "no-builtins" {
start:
  br label %next
next:
  %index = phi i64 [ 0, %start ], [ %following, %compare ]
  %is_end = icmp eq i64 %index, %length
  br i1 %is_end, label %done, label %compare
compare:
  %in_a = getelementptr i8, ptr %a, i64 %index
  %in_b = getelementptr i8, ptr %b, i64 %index
  %of_a = load i8, ptr %in_a
  %of_b = load i8, ptr %in_b
  %following = add i64 %index, 1
  %is_same = icmp eq i8 %of_a, %of_b
  %order = call i32 @llvm.ucmp.i32.i8(i8 %of_a, i8 %of_b)
  br i1 %is_same, label %next, label %done
done:
  %differs = phi i32 [ 0, %next ], [ %order, %compare ]
  ret i32 %differs
}

define i32 @memcmp(ptr %a, ptr %b, i64 %length) nobuiltin "no-builtins" {
  %order = call i32 @bcmp(ptr %a, ptr %b, i64 %length)
  ret i32 %order
}

; Nothing can have been mapped.
define i32 @munmap(ptr %start, i64 %size) {
  ret i32 0
}

define void @abort() {
  call void @llvm.trap()
  unreachable
}
