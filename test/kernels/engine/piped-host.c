// A host of the kernels that takes its calls from a pipe, so that it can run under a sanitizer or
// an emulator. Each buffer gets an allocation of exactly its size.
//
// Usage: piped-host INSTRUCTION_SET THREADS CALLS REPLIES
// A call is 32-bit [kernel, count of numbers, count of buffers, bytes of each buffer], then the
// numbers, then the buffers. A reply is the 32-bit status, then the buffers.
#include <stdio.h>
#include <stdlib.h>

#include "../../../src/kernels/engine/c/hosts/native.h"

static void *receive(FILE *from, size_t bytes) {
  void *data = malloc(bytes);
  if (fread(data, 1, bytes, from) != bytes) exit(2);
  return data;
}

int main(int argc, char **argv) {
  FILE *calls = fopen(argv[3], "rb"), *replies = fopen(argv[4], "wb");
  InstructionSet sets[2];
  if (atoi(argv[1]) >= list_instruction_sets(sets)) return 3;
  Host *host = host_create(atoi(argv[2]));
  for (int32_t header[3]; fread(header, sizeof header, 1, calls) == 1;) {
    const int count = header[2];
    int32_t *sizes = receive(calls, 4 * count);
    double *numbers = receive(calls, 8 * header[1]);
    Buffer buffers[MAX_BUFFERS];
    for (int i = 0; i < count; i++) buffers[i] = (Buffer){receive(calls, sizes[i]), sizes[i]};
    const Call call = {numbers, buffers, header[1], count};
    const int32_t status = host_call(host, sets[atoi(argv[1])], header[0], call);
    fwrite(&status, 4, 1, replies);
    for (int i = 0; i < count; i++) {
      fwrite(buffers[i].data, 1, buffers[i].bytes, replies);
      free(buffers[i].data);
    }
    fflush(replies);
    free(sizes);
    free(numbers);
  }
  host_destroy(host);
  return 0;
}
