// What a compiled kernel asks of the host driver.
#pragma once

struct HostIndex { unsigned x, y, z; };

// HostPlace says which thread is running.
struct HostPlace {
  HostIndex thread, block, threads, blocks;
  char* shared;
};

// HostKernel describes a kernel. A module has one for each, named host_kernel_NAME.
struct HostKernel {
  void (*enter)(const unsigned long long* arguments);
  unsigned parameters, mostThreads;
};

extern "C" {
extern HostPlace host_place;

void host_sync_block();
void host_sync_warp(unsigned lanes);
unsigned long long host_shuffle(unsigned lanes, unsigned long long value, unsigned from);
unsigned host_ballot(unsigned lanes, bool vote);
void host_ldmatrix(unsigned* to, const void* row, int matrices, bool transposed);
void host_mma(float* sums, const unsigned* a, const unsigned* b, int depth, bool bf16);

void host_copy_async(void* shared, const void* global, unsigned bytes);
void host_copy_commit();
void host_copy_wait(int pending);

float host_from_f16(unsigned short bits);
unsigned short host_to_f16(float x);
unsigned short host_to_bf16(float x);
}
