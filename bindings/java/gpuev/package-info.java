// SPDX-License-Identifier: MIT
/**
 * Waits for GPU work with a timeout, or turns it into futures, on hosts with a GPU and without.
 * Start with {@link gpuev.Gpuev#await(long, long, java.util.concurrent.TimeUnit, Option...)}.
 */
package gpuev;
