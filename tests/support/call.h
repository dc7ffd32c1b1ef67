/* SPDX-License-Identifier: MIT */
/* Calls a vendor's function that has no declaration here, as if its parameters were the arguments.
 */
#ifndef CALL_H
#define CALL_H

#define UNDECLARED(function, ...) ((unsigned (*)(TYPES_OF(__VA_ARGS__)))(function))(__VA_ARGS__)

/* From 1 to 11 arguments. As parameters, arrays among them become pointers. */
#define TYPES_OF(...) TWELFTH(__VA_ARGS__, 11, 10, 9, 8, 7, 6, 5, 4, 3, 2, 1, 0)(__VA_ARGS__)
#define TWELFTH(a, b, c, d, e, f, g, h, i, j, k, count, ...) TYPES_##count
#define TYPES_1(last) __typeof__(last)
#define TYPES_2(first, ...) __typeof__(first), TYPES_1(__VA_ARGS__)
#define TYPES_3(first, ...) __typeof__(first), TYPES_2(__VA_ARGS__)
#define TYPES_4(first, ...) __typeof__(first), TYPES_3(__VA_ARGS__)
#define TYPES_5(first, ...) __typeof__(first), TYPES_4(__VA_ARGS__)
#define TYPES_6(first, ...) __typeof__(first), TYPES_5(__VA_ARGS__)
#define TYPES_7(first, ...) __typeof__(first), TYPES_6(__VA_ARGS__)
#define TYPES_8(first, ...) __typeof__(first), TYPES_7(__VA_ARGS__)
#define TYPES_9(first, ...) __typeof__(first), TYPES_8(__VA_ARGS__)
#define TYPES_10(first, ...) __typeof__(first), TYPES_9(__VA_ARGS__)
#define TYPES_11(first, ...) __typeof__(first), TYPES_10(__VA_ARGS__)

#endif
