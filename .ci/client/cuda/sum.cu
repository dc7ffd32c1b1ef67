/* SPDX-License-Identifier: MIT */
/* All of this program's waits are Thrust's. */
#include <thrust/device_vector.h>
#include <thrust/reduce.h>

#include <cstdio>

int main()
{
    try {
        thrust::device_vector<int> numbers(100, 3);
        printf("the sum is %d\n", thrust::reduce(numbers.begin(), numbers.end()));
    } catch (const std::exception &error) {
        printf("no sum: %s\n", error.what());
    }
}
