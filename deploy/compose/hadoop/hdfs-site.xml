<?xml version="1.0"?>
<configuration>
  <property><name>dfs.nameservices</name><value>ref</value></property>
  <property><name>dfs.ha.namenodes.ref</name><value>nn1,nn2</value></property>
  <property><name>dfs.ha.namenode.id</name><value>${env.NAMENODE_ID:-}</value></property>
  <property><name>dfs.namenode.rpc-address.ref.nn1</name><value>nn1.hdfs.test:8020</value></property>
  <property><name>dfs.namenode.rpc-address.ref.nn2</name><value>nn2.hdfs.test:8020</value></property>
  <property><name>dfs.namenode.lifeline.rpc-address.ref.nn1</name><value>nn1.hdfs.test:8050</value></property>
  <property><name>dfs.namenode.lifeline.rpc-address.ref.nn2</name><value>nn2.hdfs.test:8050</value></property>
  <property><name>dfs.namenode.http-address.ref.nn1</name><value>nn1.hdfs.test:9870</value></property>
  <property><name>dfs.namenode.http-address.ref.nn2</name><value>nn2.hdfs.test:9870</value></property>
  <property><name>dfs.namenode.http-bind-host</name><value>0.0.0.0</value></property>
  <property><name>dfs.client.failover.proxy.provider.ref</name><value>org.apache.hadoop.hdfs.server.namenode.ha.ConfiguredFailoverProxyProvider</value></property>

  <property><name>dfs.ha.automatic-failover.enabled</name><value>true</value></property>
  <property><name>dfs.namenode.shared.edits.dir</name><value>file:///shared/edits</value></property>
  <property><name>dfs.ha.tail-edits.period</name><value>5</value></property>
  <!-- The lease does the fencing. This is not safe under Apache's controller. -->
  <property><name>dfs.ha.fencing.methods</name><value>shell(/bin/true)</value></property>

  <property><name>dfs.namenode.name.dir</name><value>file:///data/name</value></property>
  <property><name>dfs.datanode.data.dir</name><value>file:///data/blocks</value></property>
  <property><name>dfs.replication</name><value>2</value></property>
  <property><name>dfs.namenode.safemode.extension</name><value>0</value></property>
</configuration>
