/* SPDX-License-Identifier: MIT */
/* A program with no wait of its own, so that those of its library are found only by a late archive.
 */
int wait_in_library(void);

int main(void)
{
    return wait_in_library();
}
