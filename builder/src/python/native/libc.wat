;; Functions of Emscripten's C library that WASI lacks, or that take other arguments there.
(module
  (@dylink.0 (mem-info (memory 12 2)))
  (import "env" "memory" (memory 0))
  (import "env" "__stack_pointer" (global $stack (mut i32)))
  (import "GOT.mem" "_CLOCK_REALTIME" (global $realtime (mut i32)))
  (import "GOT.mem" "_CLOCK_MONOTONIC" (global $monotonic (mut i32)))
  (import "env" "__errno_location" (func $errno (result i32)))
  (import "env" "clock_gettime" (func $clock_gettime (param i32 i32) (result i32)))
  (import "env" "mktime" (func $mktime (param i32) (result i64)))
  (import "env" "fdopen" (func $fdopen (param i32 i32) (result i32)))
  (import "env" "fclose" (func $fclose (param i32) (result i32)))
  (import "env" "fflush" (func $fflush (param i32) (result i32)))

  ;; Emscripten names a clock by its number in Linux, and WASI by an address.
  (func (export "emscripten:clock_gettime") (param $clock i32) (param $time i32) (result i32)
    (block $unknown
      (block $monotonic
        (block $realtime
          ;; 2 and 3 are CPU time. 4 to 7 are the raw, the two coarse and the boot clock.
          (br_table $realtime $monotonic $unknown $unknown $monotonic $realtime $monotonic $monotonic $unknown
            (local.get $clock)))
        (return (call $clock_gettime (global.get $realtime) (local.get $time))))
      (return (call $clock_gettime (global.get $monotonic) (local.get $time))))
    ;; EINVAL
    (i32.store (call $errno) (i32.const 28))
    (i32.const -1))

  ;; The clock matters only to a timed wait, which is refused.
  (func (export "emscripten:pthread_condattr_setclock") (param i32 i32) (result i32)
    (i32.const 0))

  ;; `struct tm` has 44 bytes in Emscripten and 48 in WASI, whose `mktime` writes them all. Local time is UTC.
  (func (export "emscripten:mktime") (export "emscripten:timegm") (param $fields i32) (result i64)
    (local $copy i32) (local $seconds i64)
    (global.set $stack (local.tee $copy (i32.sub (global.get $stack) (i32.const 48))))
    (memory.copy (local.get $copy) (local.get $fields) (i32.const 44))
    (local.set $seconds (call $mktime (local.get $copy)))
    (memory.copy (local.get $fields) (local.get $copy) (i32.const 44))
    (global.set $stack (i32.add (local.get $copy) (i32.const 48)))
    (local.get $seconds))

  ;; WASI has no `dup`, so the SDK's `numpy_files.py` lends a descriptor instead, marked with bit 30. Closing
  ;; its stream must leave it open, so that stream's kilobyte is never freed. One can be open at a time.
  (global $borrowed (mut i32) (i32.const 0))

  (func (export "emscripten:fdopen") (param $descriptor i32) (param $mode i32) (result i32)
    (if (i32.ne (i32.shr_u (local.get $descriptor) (i32.const 30)) (i32.const 1))
      (then (return (call $fdopen (local.get $descriptor) (local.get $mode)))))
    (if (global.get $borrowed) (then (return (i32.const 0))))
    (global.set $borrowed
      (call $fdopen (i32.xor (local.get $descriptor) (i32.const 0x40000000)) (local.get $mode)))
    (global.get $borrowed))

  (func (export "emscripten:fclose") (param $stream i32) (result i32)
    (if (i32.ne (local.get $stream) (global.get $borrowed))
      (then (return (call $fclose (local.get $stream)))))
    (global.set $borrowed (i32.const 0))
    (call $fflush (local.get $stream)))

  ;; `longjmp` is refused, so `setjmp` has nothing to record.
  (func (export "emscripten:__wasm_setjmp") (param i32 i32 i32))

  ;; The offset of a variable that only exception handlers use.
  (global (export "emscripten:__wasm_lpad_context") i32 (i32.const 0))
)
