;; Stands in for the interpreter's `execute` during a build. It imports the project, and returns all of
;; the interpreter's memory as the result's one attachment.
;;
;; It calls CPython directly, because componentize-py's own `execute` reads the environment and seeds
;; `random` only the first time that it runs. That must be left for the plugin's calls.
(module
  (import "memory" "memory" (memory 0))
  (import "malloc" "malloc" (func $malloc (param i32) (result i32)))
  (import "free" "free" (func $free (param i32)))
  (import "PyGILState_Ensure" "PyGILState_Ensure" (func $take_gil (result i32)))
  (import "PyGILState_Release" "PyGILState_Release" (func $release_gil (param i32)))
  (import "PyRun_SimpleString" "PyRun_SimpleString" (func $run (param i32) (result i32)))
  (import "reset_adapter_state" "reset_adapter_state" (func $reset_adapter))
  (import "__wasilibc_reset_preopens" "__wasilibc_reset_preopens" (func $reset_libc))

  ;; The lengths of these two, 63 and 24 bytes, are repeated below.
  (data $script "__import__('toolcrib._component.entry', fromlist='_').load()\00\00\00")
  (data $mime_type "application/octet-stream")

  (func (export "execute") (param i32 i32 i32 i32) (result i32)
    (local $script i32) (local $gil i32) (local $end i32)
    (local.set $script (call $malloc (i32.const 63)))
    (memory.init $script (local.get $script) (i32.const 0) (i32.const 63))
    (local.set $gil (call $take_gil))
    (if (call $run (local.get $script)) (then unreachable))
    (call $release_gil (local.get $gil))

    ;; The handles of the build's directories and streams would mean nothing in a call.
    (call $reset_libc)
    (call $clear_free_memory)
    ;; This comes last because it may allocate, and what it allocates would not be cleared.
    (call $reset_adapter)

    ;; The result goes in a new page, outside the snapshot. Its zeros already say `ok` and `none`.
    (local.set $end (i32.shl (memory.grow (i32.const 1)) (i32.const 16)))
    ;; `attachments` is a list of one record, at offset 64.
    (i32.store offset=28 (local.get $end) (i32.add (local.get $end) (i32.const 64)))
    (i32.store offset=32 (local.get $end) (i32.const 1))
    ;; The record's `mime-type` is at offset 128, and its `bytes` run from address 0 to $end.
    (memory.init $mime_type (i32.add (local.get $end) (i32.const 128)) (i32.const 0) (i32.const 24))
    (i32.store offset=64 (local.get $end) (i32.add (local.get $end) (i32.const 128)))
    (i32.store offset=68 (local.get $end) (i32.const 24))
    (i32.store offset=76 (local.get $end) (local.get $end))
    (local.get $end))

  ;; Importing leaves megabytes of freed memory, which takes no room in the plugin once it is zero. It may
  ;; also hold a key from a file that the build looked at. So this allocates all of it, and frees it again.
  (func $clear_free_memory
    (local $block i32) (local $previous i32)
    ;; With malloc's header, these blocks take 4 KiB and 16 bytes, which is the least that it gives.
    (local.set $block (call $allocate_zeros (call $allocate_zeros (i32.const 0) (i32.const 4092)) (i32.const 12)))
    (loop $release
      (local.set $previous (i32.load (local.get $block)))
      (i32.store (local.get $block) (i32.const 0))
      (call $free (local.get $block))
      (br_if $release (local.tee $block (local.get $previous)))))

  ;; Allocates and clears blocks until the memory has to grow. Each block holds the address of the one
  ;; before, and the result is the last.
  (func $allocate_zeros (param $previous i32) (param $size i32) (result i32)
    (local $pages i32) (local $block i32)
    (local.set $pages (memory.size))
    (loop $allocate
      (local.set $block (call $malloc (local.get $size)))
      (if (i32.eqz (local.get $block)) (then unreachable))
      (memory.fill (local.get $block) (i32.const 0) (local.get $size))
      (i32.store (local.get $block) (local.get $previous))
      (local.set $previous (local.get $block))
      (br_if $allocate (i32.eq (memory.size) (local.get $pages))))
    (local.get $block))

  (func (export "after_execute") (param i32))
)
