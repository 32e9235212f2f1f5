<?xml version="1.0"?>
<configuration>
  <property><name>fs.defaultFS</name><value>hdfs://ref</value></property>
  <property><name>ha.zookeeper.quorum</name><value>zk1.hdfs.test:2181,zk2.hdfs.test:2181,zk3.hdfs.test:2181</value></property>
  <property><name>ha.dns.servers</name><value>172.29.53.2,172.29.53.3</value></property>
  <property><name>ha.ntp.servers</name><value>ntp1.hdfs.test,ntp2.hdfs.test</value></property>
  <property><name>ha.http.address</name><value>0.0.0.0:8018</value></property>
</configuration>
