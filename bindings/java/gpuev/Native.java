// SPDX-License-Identifier: MIT
package gpuev;

import java.io.IOException;
import java.io.InputStream;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;

/** Loads the library from the jar. An int result is a status, unless its name says otherwise. */
final class Native {
    static final int OK = 0, PENDING = 1, SUPERSEDED = -14, DEVICE_CURRENT = -2;

    /** How long a wait stays in the library before it looks for an interrupt or a close. */
    static final long SLICE_NS = 20_000_000;

    static {
        String system = System.getProperty("os.name") + "-" + System.getProperty("os.arch");
        try (InputStream library = Native.class.getResourceAsStream(system + "/libgpuev_jni.so")) {
            if (library == null) {
                throw new UnsatisfiedLinkError("this gpuev.jar was not built for " + system);
            }
            Path folder = Files.createTempDirectory("gpuev").toAbsolutePath();
            Path file = folder.resolve("libgpuev_jni.so");
            try {
                Files.copy(library, file);
                System.load(file.toString());
            } finally {
                Files.deleteIfExists(file);
                Files.delete(folder);
            }
        } catch (IOException cause) {
            throw new UnsatisfiedLinkError("gpuev cannot unpack into java.io.tmpdir: " + cause);
        }
    }

    private Native() {}

    /** Throws for an error; otherwise tells whether the status is OK. */
    static boolean check(int status) {
        if (status >= 0) {
            return status == OK;
        }
        long[] code = new long[1];
        String sentence = text(lastError(code));
        throw new GpuevException(sentence, status, (int) code[0]);
    }

    static String text(byte[] bytes) {
        return new String(bytes, StandardCharsets.UTF_8);
    }

    static native int deviceCount(int flags);
    static native byte[] describe(int flags);
    static native String statusName(int status);
    static native byte[] lastError(long[] code);

    static native int newEvent(long[] out, int device, int flags);
    static native void freeEvent(long event);
    static native int record(long event, long stream);
    static native long recordId(long event);
    static native int query(long event);
    static native int sync(long event);
    static native int await(long event, long ns);
    static native int hold(long event, long stream);
    static native int elapsed(long[] out, long start, long end);

    static native int newQueue(long[] out);
    static native void freeQueue(long queue);
    static native int add(long queue, long event, long key);
    static native int addStream(long queue, long stream, int flags, long key);
    static native int forget(long queue, long key);

    /** Stores one entry's key, status and driver code. */
    static native int drain(long[] out, long queue, long ns);
}
