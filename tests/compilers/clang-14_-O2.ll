; ModuleID = 'weigh.c'
source_filename = "weigh.c"
target datalayout = "e-m:e-p270:32:32-p271:32:32-p272:64:64-i64:64-f80:128-n8:16:32:64-S128"
target triple = "x86_64-pc-linux-gnu"

@weights = internal unnamed_addr constant [4 x i8] c"\03\05\07\0B", align 1

; Function Attrs: nofree nosync nounwind readonly uwtable
define dso_local i32 @weigh(i8* noalias nocapture noundef readonly %0, i64 noundef %1, i1 noundef zeroext %2) local_unnamed_addr #0 {
  %4 = icmp eq i64 %1, 0
  br i1 %4, label %49, label %5

5:                                                ; preds = %3
  %6 = add i64 %1, -1
  %7 = and i64 %1, 3
  %8 = icmp eq i64 %7, 0
  br i1 %8, label %25, label %9

9:                                                ; preds = %5, %9
  %10 = phi i64 [ %22, %9 ], [ 0, %5 ]
  %11 = phi i32 [ %21, %9 ], [ 2, %5 ]
  %12 = phi i64 [ %23, %9 ], [ 0, %5 ]
  %13 = getelementptr inbounds i8, i8* %0, i64 %10
  %14 = load i8, i8* %13, align 1, !tbaa !5
  %15 = zext i8 %14 to i32
  %16 = and i64 %10, 3
  %17 = getelementptr inbounds [4 x i8], [4 x i8]* @weights, i64 0, i64 %16
  %18 = load i8, i8* %17, align 1, !tbaa !5
  %19 = zext i8 %18 to i32
  %20 = mul nuw nsw i32 %19, %15
  %21 = add nuw nsw i32 %20, %11
  %22 = add nuw i64 %10, 1
  %23 = add i64 %12, 1
  %24 = icmp eq i64 %23, %7
  br i1 %24, label %25, label %9, !llvm.loop !8

25:                                               ; preds = %9, %5
  %26 = phi i32 [ undef, %5 ], [ %21, %9 ]
  %27 = phi i64 [ 0, %5 ], [ %22, %9 ]
  %28 = phi i32 [ 2, %5 ], [ %21, %9 ]
  %29 = icmp ult i64 %6, 3
  br i1 %29, label %49, label %30

30:                                               ; preds = %25
  %31 = add i64 %27, 1
  %32 = and i64 %31, 3
  %33 = and i64 %27, 3
  %34 = xor i64 %33, 2
  %35 = add i64 %27, 3
  %36 = and i64 %35, 3
  %37 = getelementptr inbounds [4 x i8], [4 x i8]* @weights, i64 0, i64 %27
  %38 = load i8, i8* %37, align 1, !tbaa !5
  %39 = zext i8 %38 to i32
  %40 = getelementptr inbounds [4 x i8], [4 x i8]* @weights, i64 0, i64 %32
  %41 = load i8, i8* %40, align 1, !tbaa !5
  %42 = zext i8 %41 to i32
  %43 = getelementptr inbounds [4 x i8], [4 x i8]* @weights, i64 0, i64 %34
  %44 = load i8, i8* %43, align 1, !tbaa !5
  %45 = zext i8 %44 to i32
  %46 = getelementptr inbounds [4 x i8], [4 x i8]* @weights, i64 0, i64 %36
  %47 = load i8, i8* %46, align 1, !tbaa !5
  %48 = zext i8 %47 to i32
  br label %51

49:                                               ; preds = %25, %51, %3
  %50 = phi i32 [ 2, %3 ], [ %26, %25 ], [ %76, %51 ]
  br i1 %2, label %79, label %81

51:                                               ; preds = %51, %30
  %52 = phi i64 [ %27, %30 ], [ %77, %51 ]
  %53 = phi i32 [ %28, %30 ], [ %76, %51 ]
  %54 = getelementptr inbounds i8, i8* %0, i64 %52
  %55 = load i8, i8* %54, align 1, !tbaa !5
  %56 = zext i8 %55 to i32
  %57 = mul nuw nsw i32 %39, %56
  %58 = add nuw nsw i32 %57, %53
  %59 = add nuw i64 %52, 1
  %60 = getelementptr inbounds i8, i8* %0, i64 %59
  %61 = load i8, i8* %60, align 1, !tbaa !5
  %62 = zext i8 %61 to i32
  %63 = mul nuw nsw i32 %42, %62
  %64 = add nuw nsw i32 %63, %58
  %65 = add nuw i64 %52, 2
  %66 = getelementptr inbounds i8, i8* %0, i64 %65
  %67 = load i8, i8* %66, align 1, !tbaa !5
  %68 = zext i8 %67 to i32
  %69 = mul nuw nsw i32 %45, %68
  %70 = add nuw nsw i32 %69, %64
  %71 = add nuw i64 %52, 3
  %72 = getelementptr inbounds i8, i8* %0, i64 %71
  %73 = load i8, i8* %72, align 1, !tbaa !5
  %74 = zext i8 %73 to i32
  %75 = mul nuw nsw i32 %48, %74
  %76 = add nuw nsw i32 %75, %70
  %77 = add nuw i64 %52, 4
  %78 = icmp eq i64 %77, %1
  br i1 %78, label %49, label %51, !llvm.loop !10

79:                                               ; preds = %49
  %80 = sub nsw i32 0, %50
  br label %84

81:                                               ; preds = %49
  %82 = tail call i32 @llvm.ctpop.i32(i32 %50), !range !13
  %83 = add nuw nsw i32 %82, 1
  br label %84

84:                                               ; preds = %81, %79
  %85 = phi i32 [ %80, %79 ], [ %83, %81 ]
  ret i32 %85
}

; Function Attrs: mustprogress nofree nosync nounwind readnone speculatable willreturn
declare i32 @llvm.ctpop.i32(i32) #1

attributes #0 = { nofree nosync nounwind readonly uwtable "frame-pointer"="none" "min-legal-vector-width"="0" "no-trapping-math"="true" "stack-protector-buffer-size"="8" "target-cpu"="x86-64" "target-features"="+cx8,+fxsr,+mmx,+sse,+sse2,+x87" "tune-cpu"="generic" }
attributes #1 = { mustprogress nofree nosync nounwind readnone speculatable willreturn }

!llvm.module.flags = !{!0, !1, !2, !3}
!llvm.ident = !{!4}

!0 = !{i32 1, !"wchar_size", i32 4}
!1 = !{i32 7, !"PIC Level", i32 2}
!2 = !{i32 7, !"PIE Level", i32 2}
!3 = !{i32 7, !"uwtable", i32 1}
!4 = !{!"Debian clang version 14.0.6"}
!5 = !{!6, !6, i64 0}
!6 = !{!"omnipotent char", !7, i64 0}
!7 = !{!"Simple C/C++ TBAA"}
!8 = distinct !{!8, !9}
!9 = !{!"llvm.loop.unroll.disable"}
!10 = distinct !{!10, !11, !12}
!11 = !{!"llvm.loop.mustprogress"}
!12 = !{!"llvm.loop.isvectorized", i32 1}
!13 = !{i32 0, i32 32}
