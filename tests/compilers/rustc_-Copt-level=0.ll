; ModuleID = 'weigh.70b10a05ec80264a-cgu.0'
source_filename = "weigh.70b10a05ec80264a-cgu.0"
target datalayout = "e-m:e-p270:32:32-p271:32:32-p272:64:64-i64:64-i128:128-f80:128-n8:16:32:64-S128"
target triple = "x86_64-unknown-linux-gnu"

@alloc_118620027c2e49cd1c55b8f55d5e098e = private unnamed_addr constant [9 x i8] c"weigh.rs\00", align 1
@alloc_e69442796b97b34185cca182e857fd68 = private unnamed_addr constant <{ ptr, [16 x i8] }> <{ ptr @alloc_118620027c2e49cd1c55b8f55d5e098e, [16 x i8] c"\08\00\00\00\00\00\00\00\0C\00\00\00\1F\00\00\00" }>, align 8
@alloc_b02decf1b048c24a51f967ae65b94438 = private unnamed_addr constant <{ ptr, [16 x i8] }> <{ ptr @alloc_118620027c2e49cd1c55b8f55d5e098e, [16 x i8] c"\08\00\00\00\00\00\00\00\0C\00\00\00\11\00\00\00" }>, align 8
@alloc_11dfc6daf5d008458814f406bafedb61 = private unnamed_addr constant <{ ptr, [16 x i8] }> <{ ptr @alloc_118620027c2e49cd1c55b8f55d5e098e, [16 x i8] c"\08\00\00\00\00\00\00\00\09\00\00\00\10\00\00\00" }>, align 8
@anon.b1275ae967fdbd25d1692fa5e2f547e0.0 = private unnamed_addr constant [4 x i8] c"\03\05\07\0B", align 1
@alloc_4b56b6ca2a59f699fd210ee1117441a7 = private unnamed_addr constant <{ ptr, [16 x i8] }> <{ ptr @alloc_118620027c2e49cd1c55b8f55d5e098e, [16 x i8] c"\08\00\00\00\00\00\00\00\09\00\00\00\22\00\00\00" }>, align 8
@alloc_c41738bf89212f8206981bd962c0bbf2 = private unnamed_addr constant <{ ptr, [16 x i8] }> <{ ptr @alloc_118620027c2e49cd1c55b8f55d5e098e, [16 x i8] c"\08\00\00\00\00\00\00\00\09\00\00\00\09\00\00\00" }>, align 8
@alloc_de58d0e456de95434aabca170002a5e2 = private unnamed_addr constant <{ ptr, [16 x i8] }> <{ ptr @alloc_118620027c2e49cd1c55b8f55d5e098e, [16 x i8] c"\08\00\00\00\00\00\00\00\0A\00\00\00\09\00\00\00" }>, align 8

; Function Attrs: nonlazybind uwtable
define i32 @weigh(ptr align 1 %bytes.0, i64 %bytes.1, i1 zeroext %negate) unnamed_addr #0 {
start:
  %0 = alloca [4 x i8], align 4
  %_17 = alloca [4 x i8], align 1
  %i = alloca [8 x i8], align 8
  %sum = alloca [4 x i8], align 4
  %_0 = alloca [4 x i8], align 4
  store i32 2, ptr %sum, align 4
  store i64 0, ptr %i, align 8
  br label %bb1

bb1:                                              ; preds = %bb8, %start
  %_7 = load i64, ptr %i, align 8
  %_6 = icmp ult i64 %_7, %bytes.1
  br i1 %_6, label %bb2, label %bb9

bb9:                                              ; preds = %bb1
  br i1 %negate, label %bb10, label %bb11

bb2:                                              ; preds = %bb1
  %_12 = load i64, ptr %i, align 8
  %_14 = icmp ult i64 %_12, %bytes.1
  br i1 %_14, label %bb3, label %panic2

bb11:                                             ; preds = %bb9
  %_29 = load i32, ptr %sum, align 4
  %1 = call i32 @llvm.ctpop.i32(i32 %_29)
  store i32 %1, ptr %0, align 4
  %_0.i = load i32, ptr %0, align 4
  %2 = call { i32, i1 } @llvm.sadd.with.overflow.i32(i32 %_0.i, i32 1)
  %_30.0 = extractvalue { i32, i1 } %2, 0
  %_30.1 = extractvalue { i32, i1 } %2, 1
  br i1 %_30.1, label %panic, label %bb14

bb10:                                             ; preds = %bb9
  %_25 = load i32, ptr %sum, align 4
  %_26 = icmp eq i32 %_25, -2147483648
  br i1 %_26, label %panic1, label %bb12

bb14:                                             ; preds = %bb11
  store i32 %_30.0, ptr %_0, align 4
  br label %bb15

panic:                                            ; preds = %bb11
; call core::panicking::panic_const::panic_const_add_overflow
  call void @_RNvNtNtCsgEmfK2I1SDS_4core9panicking11panic_const24panic_const_add_overflow(ptr align 8 @alloc_e69442796b97b34185cca182e857fd68) #5
  unreachable

bb15:                                             ; preds = %bb12, %bb14
  %3 = load i32, ptr %_0, align 4
  ret i32 %3

bb12:                                             ; preds = %bb10
  %4 = sub i32 0, %_25
  store i32 %4, ptr %_0, align 4
  br label %bb15

panic1:                                           ; preds = %bb10
; call core::panicking::panic_const::panic_const_neg_overflow
  call void @_RNvNtNtCsgEmfK2I1SDS_4core9panicking11panic_const24panic_const_neg_overflow(ptr align 8 @alloc_b02decf1b048c24a51f967ae65b94438) #5
  unreachable

bb3:                                              ; preds = %bb2
  %5 = getelementptr inbounds nuw i8, ptr %bytes.0, i64 %_12
  %_11 = load i8, ptr %5, align 1
  %_10 = zext i8 %_11 to i32
  call void @llvm.memcpy.p0.p0.i64(ptr align 1 %_17, ptr align 1 @anon.b1275ae967fdbd25d1692fa5e2f547e0.0, i64 4, i1 false)
  %_19 = load i64, ptr %i, align 8
  %_18 = urem i64 %_19, 4
  %_21 = icmp ult i64 %_18, 4
  br i1 %_21, label %bb5, label %panic3

panic2:                                           ; preds = %bb2
; call core::panicking::panic_bounds_check
  call void @_RNvNtCsgEmfK2I1SDS_4core9panicking18panic_bounds_check(i64 %_12, i64 %bytes.1, ptr align 8 @alloc_11dfc6daf5d008458814f406bafedb61) #5
  unreachable

bb5:                                              ; preds = %bb3
  %6 = getelementptr inbounds nuw i8, ptr %_17, i64 %_18
  %_16 = load i8, ptr %6, align 1
  %_15 = zext i8 %_16 to i32
  %7 = call { i32, i1 } @llvm.smul.with.overflow.i32(i32 %_10, i32 %_15)
  %_22.0 = extractvalue { i32, i1 } %7, 0
  %_22.1 = extractvalue { i32, i1 } %7, 1
  br i1 %_22.1, label %panic4, label %bb6

panic3:                                           ; preds = %bb3
; call core::panicking::panic_bounds_check
  call void @_RNvNtCsgEmfK2I1SDS_4core9panicking18panic_bounds_check(i64 %_18, i64 4, ptr align 8 @alloc_4b56b6ca2a59f699fd210ee1117441a7) #5
  unreachable

bb6:                                              ; preds = %bb5
  %8 = load i32, ptr %sum, align 4
  %9 = call { i32, i1 } @llvm.sadd.with.overflow.i32(i32 %8, i32 %_22.0)
  %_23.0 = extractvalue { i32, i1 } %9, 0
  %_23.1 = extractvalue { i32, i1 } %9, 1
  br i1 %_23.1, label %panic5, label %bb7

panic4:                                           ; preds = %bb5
; call core::panicking::panic_const::panic_const_mul_overflow
  call void @_RNvNtNtCsgEmfK2I1SDS_4core9panicking11panic_const24panic_const_mul_overflow(ptr align 8 @alloc_11dfc6daf5d008458814f406bafedb61) #5
  unreachable

bb7:                                              ; preds = %bb6
  store i32 %_23.0, ptr %sum, align 4
  %10 = load i64, ptr %i, align 8
  %_24.0 = add i64 %10, 1
  %_24.1 = icmp ult i64 %_24.0, %10
  br i1 %_24.1, label %panic6, label %bb8

panic5:                                           ; preds = %bb6
; call core::panicking::panic_const::panic_const_add_overflow
  call void @_RNvNtNtCsgEmfK2I1SDS_4core9panicking11panic_const24panic_const_add_overflow(ptr align 8 @alloc_c41738bf89212f8206981bd962c0bbf2) #5
  unreachable

bb8:                                              ; preds = %bb7
  store i64 %_24.0, ptr %i, align 8
  br label %bb1

panic6:                                           ; preds = %bb7
; call core::panicking::panic_const::panic_const_add_overflow
  call void @_RNvNtNtCsgEmfK2I1SDS_4core9panicking11panic_const24panic_const_add_overflow(ptr align 8 @alloc_de58d0e456de95434aabca170002a5e2) #5
  unreachable
}

; Function Attrs: nocallback nocreateundeforpoison nofree nosync nounwind speculatable willreturn memory(none)
declare i32 @llvm.ctpop.i32(i32) #1

; Function Attrs: nocallback nocreateundeforpoison nofree nosync nounwind speculatable willreturn memory(none)
declare { i32, i1 } @llvm.sadd.with.overflow.i32(i32, i32) #1

; core::panicking::panic_const::panic_const_add_overflow
; Function Attrs: cold noinline noreturn nonlazybind uwtable
declare void @_RNvNtNtCsgEmfK2I1SDS_4core9panicking11panic_const24panic_const_add_overflow(ptr align 8) unnamed_addr #2

; core::panicking::panic_const::panic_const_neg_overflow
; Function Attrs: cold noinline noreturn nonlazybind uwtable
declare void @_RNvNtNtCsgEmfK2I1SDS_4core9panicking11panic_const24panic_const_neg_overflow(ptr align 8) unnamed_addr #2

; core::panicking::panic_bounds_check
; Function Attrs: cold minsize noinline noreturn nonlazybind optsize uwtable
declare void @_RNvNtCsgEmfK2I1SDS_4core9panicking18panic_bounds_check(i64, i64, ptr align 8) unnamed_addr #3

; Function Attrs: nocallback nofree nounwind willreturn memory(argmem: readwrite)
declare void @llvm.memcpy.p0.p0.i64(ptr noalias writeonly captures(none), ptr noalias readonly captures(none), i64, i1 immarg) #4

; Function Attrs: nocallback nocreateundeforpoison nofree nosync nounwind speculatable willreturn memory(none)
declare { i32, i1 } @llvm.smul.with.overflow.i32(i32, i32) #1

; core::panicking::panic_const::panic_const_mul_overflow
; Function Attrs: cold noinline noreturn nonlazybind uwtable
declare void @_RNvNtNtCsgEmfK2I1SDS_4core9panicking11panic_const24panic_const_mul_overflow(ptr align 8) unnamed_addr #2

attributes #0 = { nonlazybind uwtable "probe-stack"="inline-asm" "target-cpu"="x86-64" }
attributes #1 = { nocallback nocreateundeforpoison nofree nosync nounwind speculatable willreturn memory(none) }
attributes #2 = { cold noinline noreturn nonlazybind uwtable "probe-stack"="inline-asm" "target-cpu"="x86-64" }
attributes #3 = { cold minsize noinline noreturn nonlazybind optsize uwtable "probe-stack"="inline-asm" "target-cpu"="x86-64" }
attributes #4 = { nocallback nofree nounwind willreturn memory(argmem: readwrite) }
attributes #5 = { noinline noreturn }

!llvm.module.flags = !{!0, !1}
!llvm.ident = !{!2}

!0 = !{i32 8, !"PIC Level", i32 2}
!1 = !{i32 2, !"RtLibUseGOT", i32 1}
!2 = !{!"rustc version 1.95.0 (59807616e 2026-04-14)"}
