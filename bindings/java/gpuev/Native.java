// SPDX-License-Identifier: MIT
package gpuev;

import java.io.IOException;
import java.io.InputStream;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.function.BooleanSupplier;

/** The native library, through native.c. */
final class Native extends Library {
    /** Rises, here and in native.c, whenever a call changes. */
    private static final int REVISION = 3;

    /** Tries the jar's library, and then java.library.path. Never throws. */
    static Library load() {
        String fromJar;
        try {
            loadFromJar();
            return new Native();
        } catch (IOException | RuntimeException | LinkageError failure) {
            fromJar = failure.toString();
        }
        try {
            System.loadLibrary("gpuev_jni");
            if (revision() != REVISION) {
                throw new UnsatisfiedLinkError("the one in java.library.path is another release's");
            }
            return new Native();
        } catch (RuntimeException | LinkageError failure) {
            return new Absent(fromJar + "; and " + failure.getMessage());
        }
    }

    private static void loadFromJar() throws IOException {
        String system = System.getProperty("os.name") + "-" + System.getProperty("os.arch");
        try (InputStream library = Native.class.getResourceAsStream(system + "/libgpuev_jni.so")) {
            if (library == null) {
                throw new UnsatisfiedLinkError("this jar has none for " + system);
            }
            Path folder = Files.createTempDirectory("gpuev").toAbsolutePath();
            Path file = folder.resolve("libgpuev_jni.so");
            try {
                Files.copy(library, file);
                System.load(file.toString());
            } finally {
                file.toFile().delete();
                folder.toFile().delete();
            }
        }
    }

    @Override
    GpuevException lastFailure(int status) {
        long[] code = new long[1];
        String sentence = new String(lastError(code), StandardCharsets.UTF_8);
        return new GpuevException(sentence, status, (int) code[0]);
    }

    @Override
    String describe(int flags) {
        return new String(description(flags), StandardCharsets.UTF_8);
    }

    private static native int revision();
    private static native byte[] lastError(long[] code);
    private static native byte[] description(int flags);

    @Override native int deviceCount(int flags);
    @Override native int deviceFlag(int device);
    @Override native int paceDriver(int flags);
    @Override native int newEvent(long[] out, int device, int flags);
    @Override native int borrow(long[] out, long handle, int flags);
    @Override native void freeEvent(long event);
    @Override native long nativeHandle(long event);
    @Override native int record(long event, long stream, int flags);
    @Override native int query(long event);
    @Override native int sync(long event);
    @Override native int await(long event, long ns, BooleanSupplier stop);
    @Override native int hold(long event, long stream, int flags);
    @Override native int elapsed(long[] out, long start, long end);
    @Override native int queryStream(long stream, int flags);
    @Override native int beginSync(long[] out, long stream, int flags);
    @Override native int beginDeviceSync(long[] out, int flags);
    @Override native int newQueue(long[] out);
    @Override native void freeQueue(long queue);
    @Override native int add(long queue, long event, long key);
    @Override native int addStream(long queue, long stream, int flags, long key);
    @Override native int forget(long queue, long key);
    @Override native int drain(long[] out, long queue, long ns);
}
