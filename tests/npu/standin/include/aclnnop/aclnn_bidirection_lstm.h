// Our own declarations of the operator's two phases. Not Huawei's header.
#pragma once

#include "aclnn/acl_meta.h"

extern "C" {
aclnnStatus aclnnBidirectionLSTMGetWorkspaceSize(
    const aclTensor *x, const aclTensor *initH, const aclTensor *initC, const aclTensor *wIh,
    const aclTensor *wHh, const aclTensor *bIhOptional, const aclTensor *bHhOptional,
    const aclTensor *wIhReverseOptional, const aclTensor *wHhReverseOptional,
    const aclTensor *bIhReverseOptional, const aclTensor *bHhReverseOptional, int64_t numLayers,
    bool isbias, bool batchFirst, bool bidirection, const aclTensor *yOut,
    const aclTensor *outputHOut, const aclTensor *outputCOut, uint64_t *workspaceSize,
    aclOpExecutor **executor);
aclnnStatus aclnnBidirectionLSTM(void *workspace, uint64_t workspaceSize, aclOpExecutor *executor,
                                 aclrtStream stream);
}
