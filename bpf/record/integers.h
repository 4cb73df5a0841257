/* SPDX-License-Identifier: GPL-2.0-only OR BSD-2-Clause */
/* The kernel's integer names, without its headers. */
#pragma once

#include <stdbool.h>

typedef unsigned char u8, __u8;
typedef unsigned short u16, __u16, __be16;
typedef unsigned int u32, __u32, __be32, __wsum;
typedef unsigned long long u64, __u64;
typedef short __s16;
typedef int s32, __s32;
typedef long long s64, __s64;
