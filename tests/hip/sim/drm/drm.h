/* SPDX-License-Identifier: MIT */
/* linux/kfd_ioctl.h includes this header, which not every system has, and needs only these. */
#include <linux/ioctl.h>
#include <linux/types.h>
