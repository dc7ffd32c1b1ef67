/* SPDX-License-Identifier: MIT */
/* A program that names nothing of gpuev's, so that only the link flags can bring it in. */
int start_cuda(void);

int main(void)
{
    return start_cuda();
}
