#!/bin/sh
# SPDX-License-Identifier: MIT
# Writes into a folder what AMD's kernel driver would show of one CPU and two gfx90a GPUs.
set -eu
root=$1

# properties FILE NAME VALUE...
properties() {
    file=$root/$1
    shift
    mkdir -p "$(dirname "$file")"
    printf '%s %s\n' "$@" >"$file"
}

# link FROM-NODE NUMBER TO-NODE
link() {
    properties "nodes/$1/io_links/$2/properties" type 2 version_major 0 version_minor 0 \
        node_from "$1" node_to "$3" weight 20 min_latency 0 max_latency 0 min_bandwidth 0 \
        max_bandwidth 0 recommended_transfer_size 0 flags 1
}

properties system_properties platform_oem 0 platform_id 0 platform_rev 0
echo 1 >"$root/generation_id"

properties nodes/0/properties cpu_cores_count "$(nproc)" simd_count 0 mem_banks_count 1 \
    caches_count 0 io_links_count 2 cpu_core_id_base 0 simd_id_base 0 max_engine_clk_ccompute 2000
properties nodes/0/mem_banks/0/properties heap_type 0 size_in_bytes $((16 << 30)) flags 0 \
    width 64 mem_clk_max 2000
echo 0 >"$root/nodes/0/gpu_id"

for gpu in 1 2; do
    first_simd=$(((1 << 31) + gpu * 4096))
    properties nodes/$gpu/properties cpu_cores_count 0 simd_count 16 mem_banks_count 1 \
        caches_count 2 io_links_count 1 cpu_core_id_base 0 simd_id_base $first_simd \
        max_waves_per_simd 8 lds_size_in_kb 64 gds_size_in_kb 0 num_gws 0 wave_front_size 64 \
        array_count 1 simd_arrays_per_engine 1 cu_per_simd_array 4 simd_per_cu 4 \
        max_slots_scratch_cu 32 gfx_target_version 90010 vendor_id 4098 device_id 29711 \
        location_id $((gpu * 256)) domain 0 drm_render_minor $((127 + gpu)) hive_id 0 \
        num_sdma_engines 0 num_sdma_xgmi_engines 0 num_sdma_queues_per_engine 0 num_cp_queues 24 \
        max_engine_clk_fcompute 1700 local_mem_size 0 fw_version 500 capability 8192 \
        sdma_fw_version 8 unique_id $gpu num_xcc 1
    properties nodes/$gpu/mem_banks/0/properties heap_type 1 size_in_bytes $((4 << 30)) flags 0 \
        width 4096 mem_clk_max 1600
    for cache in 0 1; do
        properties nodes/$gpu/caches/$cache/properties processor_id_low $first_simd \
            level $((cache + 1)) size 16 cache_line_size 64 type 9
    done
    echo $((1000 + gpu)) >"$root/nodes/$gpu/gpu_id"
    link $gpu 0 0
    link 0 $((gpu - 1)) $gpu
done
