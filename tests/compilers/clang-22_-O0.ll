; ModuleID = 'weigh.c'
source_filename = "weigh.c"
target datalayout = "e-m:e-p270:32:32-p271:32:32-p272:64:64-i64:64-i128:128-f80:128-n8:16:32:64-S128"
target triple = "x86_64-pc-linux-gnu"

%struct.sums = type { i16, i32 }

@__const.weigh.sums = private unnamed_addr constant { i16, [2 x i8], i32 } { i16 1, [2 x i8] zeroinitializer, i32 2 }, align 4
@weights = internal constant [4 x i8] c"\03\05\07\0B", align 1

; Function Attrs: noinline nounwind optnone uwtable
define dso_local i32 @weigh(ptr noalias noundef %0, i64 noundef %1, i1 noundef zeroext %2) #0 {
  %4 = alloca ptr, align 8
  %5 = alloca i64, align 8
  %6 = alloca i8, align 1
  %7 = alloca %struct.sums, align 4
  %8 = alloca i64, align 8
  store ptr %0, ptr %4, align 8
  store i64 %1, ptr %5, align 8
  %9 = zext i1 %2 to i8
  store i8 %9, ptr %6, align 1
  call void @llvm.memcpy.p0.p0.i64(ptr align 4 %7, ptr align 4 @__const.weigh.sums, i64 8, i1 false)
  store i64 0, ptr %8, align 8
  br label %10

10:                                               ; preds = %29, %3
  %11 = load i64, ptr %8, align 8
  %12 = load i64, ptr %5, align 8
  %13 = icmp ult i64 %11, %12
  br i1 %13, label %14, label %32

14:                                               ; preds = %10
  %15 = load ptr, ptr %4, align 8
  %16 = load i64, ptr %8, align 8
  %17 = getelementptr inbounds nuw i8, ptr %15, i64 %16
  %18 = load i8, ptr %17, align 1
  %19 = zext i8 %18 to i32
  %20 = load i64, ptr %8, align 8
  %21 = urem i64 %20, 4
  %22 = getelementptr inbounds nuw [4 x i8], ptr @weights, i64 0, i64 %21
  %23 = load i8, ptr %22, align 1
  %24 = zext i8 %23 to i32
  %25 = mul nsw i32 %19, %24
  %26 = getelementptr inbounds nuw %struct.sums, ptr %7, i32 0, i32 1
  %27 = load i32, ptr %26, align 4
  %28 = add nsw i32 %27, %25
  store i32 %28, ptr %26, align 4
  br label %29

29:                                               ; preds = %14
  %30 = load i64, ptr %8, align 8
  %31 = add i64 %30, 1
  store i64 %31, ptr %8, align 8
  br label %10, !llvm.loop !6

32:                                               ; preds = %10
  %33 = load i8, ptr %6, align 1
  %34 = trunc i8 %33 to i1
  br i1 %34, label %35, label %39

35:                                               ; preds = %32
  %36 = getelementptr inbounds nuw %struct.sums, ptr %7, i32 0, i32 1
  %37 = load i32, ptr %36, align 4
  %38 = sub nsw i32 0, %37
  br label %47

39:                                               ; preds = %32
  %40 = getelementptr inbounds nuw %struct.sums, ptr %7, i32 0, i32 1
  %41 = load i32, ptr %40, align 4
  %42 = call i32 @llvm.ctpop.i32(i32 %41)
  %43 = getelementptr inbounds nuw %struct.sums, ptr %7, i32 0, i32 0
  %44 = load i16, ptr %43, align 4
  %45 = sext i16 %44 to i32
  %46 = add nsw i32 %42, %45
  br label %47

47:                                               ; preds = %39, %35
  %48 = phi i32 [ %38, %35 ], [ %46, %39 ]
  ret i32 %48
}

; Function Attrs: nocallback nofree nounwind willreturn memory(argmem: readwrite)
declare void @llvm.memcpy.p0.p0.i64(ptr noalias writeonly captures(none), ptr noalias readonly captures(none), i64, i1 immarg) #1

; Function Attrs: nocallback nocreateundeforpoison nofree nosync nounwind speculatable willreturn memory(none)
declare i32 @llvm.ctpop.i32(i32) #2

attributes #0 = { noinline nounwind optnone uwtable "frame-pointer"="all" "min-legal-vector-width"="0" "no-trapping-math"="true" "stack-protector-buffer-size"="8" "target-cpu"="x86-64" "target-features"="+cmov,+cx8,+fxsr,+mmx,+sse,+sse2,+x87" "tune-cpu"="generic" }
attributes #1 = { nocallback nofree nounwind willreturn memory(argmem: readwrite) }
attributes #2 = { nocallback nocreateundeforpoison nofree nosync nounwind speculatable willreturn memory(none) }

!llvm.module.flags = !{!0, !1, !2, !3, !4}
!llvm.ident = !{!5}

!0 = !{i32 1, !"wchar_size", i32 4}
!1 = !{i32 8, !"PIC Level", i32 2}
!2 = !{i32 7, !"PIE Level", i32 2}
!3 = !{i32 7, !"uwtable", i32 2}
!4 = !{i32 7, !"frame-pointer", i32 2}
!5 = !{!"Debian clang version 22.1.8 (1~deb12u1)"}
!6 = distinct !{!6, !7}
!7 = !{!"llvm.loop.mustprogress"}
