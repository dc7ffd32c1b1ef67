<project xmlns="http://maven.apache.org/POM/4.0.0">
  <modelVersion>4.0.0</modelVersion>
  <groupId>client</groupId>
  <artifactId>client</artifactId>
  <version>1</version>
  <properties>
    <maven.compiler.release>11</maven.compiler.release>
  </properties>
  <dependencies>
    <dependency>
      <groupId>gpuev</groupId>
      <artifactId>gpuev</artifactId>
      <version>${gpuev.version}</version>
    </dependency>
  </dependencies>
</project>
